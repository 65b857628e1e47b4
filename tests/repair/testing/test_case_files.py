import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from misstep.repair.testing.case_files import read_cases
from misstep.repair.testing.cases import Case
from misstep.wire.errors import InvalidInput

FIELDS = {"name": "Café", "turns": ["Hi, you;\nthere"], "says": ["30", "sorry"], "calls": ["a", "b"], "in_order": True}
COMMAS = 'name,input,says,calls,in_order\nCafé,"Hi, you;\nthere","30\nsorry","a, b",true\n'


@pytest.mark.parametrize(
    "text",
    [
        COMMAS,
        "\ufeff" + COMMAS.replace("\n", "\r\n"),
        COMMAS.replace("\n", "\r"),
        f"Support tests,,,,\n,,,,\n{COMMAS},,,,\n\n",
        f"```csv\n{COMMAS}```\n",
        'sep=;\nTitle;Question;Must say;Calls;In order\nCafé;"Hi, you;\nthere";"30\nsorry";a, b;WAHR\n',
        'NAME\tTurn 1\tTurn 2\tsays\tcalls\tin-order\nCafé\t"Hi, you;\nthere"\t\t["30", "sorry"]\ta|b\tYes',
        json.dumps(FIELDS),
        "\ufeff\r\n// cases\r\n" + json.dumps(FIELDS | {"says": [30, "sorry"], "goal": None}) + "\r\n\r\n",
        json.dumps([FIELDS], indent=2),
        json.dumps({"cases": [FIELDS]}),
    ],
)
def test_a_file_as_people_save_it_gives_the_same_case(text):
    assert read_cases(text.encode(), "cases").cases == [Case(**FIELDS)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "f holds no cases"),
        ("a,b\n1,2", 'no header with "input"'),
        ("input,sayss\nHi,x", 'f line 1: there is no field "sayss"; did you mean "says"'),
        ("input,question\nHi,Ho", "both stand for"),
        ('input,says\n"Two\nlines",x\nHi, you,x', "f line 4 has a cell under no heading"),
        ('input,says\nHi,x\n"Ho,x\nHa,x', "f line 3: a quoted cell does not end"),
        ("name,input\nA,Hi\nB,", 'f line 3: a case needs "turns"'),
        ("name,input\nA,Hi\nA,Ho", 'f line 3: "A" is also the case at f line 2'),
        ("input,says\nHi,/(/", "f line 2: .* is not a regular expression"),
        ("input,tool results\nHi,[{", 'f line 2: the cell under "tool_results" is not valid JSON'),
        ("input\nHi\nCafé".encode("cp1252"), "f line 3 is not UTF-8 text.*CSV UTF-8"),
        ("input\nHi".encode("utf-16"), "not UTF-8"),
        ('{"input": "Hi"}\n\n{"input": "Ho"\n{"input": "Ha"}', "f line 3 is not valid JSON"),
        ('{"input": "Hi"}\n17', "f line 2: expected a case"),
        ('{"persona": "Angry", "input": "Hi"}', 'needs a "goal"'),
        ('{"messages": [{"role": "user", "content": "Hi"}]}', 'no answer.*"turns"'),
        ('{"input": "Hi", "tool_results": [{"tool": "a", "output": ' + "[" * 400 + "]" * 400 + "}]}", "levels deep"),
        ("[" * 100_000, "too deeply"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_input_is_refused_with_its_line(content, message):
    with pytest.raises(InvalidInput, match=message):
        read_cases(content, "f")


def test_a_column_that_is_no_field_is_named():
    assert read_cases("input,Owner\nHi,me", "f").notice == 'Ignored "Owner", which a case has no field for.'


def test_an_input_may_be_a_chat_and_a_run_a_case():
    chat = [{"role": role, "content": role} for role in ("system", "user", "assistant", "user")]
    lines = [{"input": chat, "ideal": "Yes"}, {"id": 7, "messages": chat, "outcome": "success"}]
    asked, recorded = read_cases("\n".join(map(json.dumps, lines)), "f").cases
    assert (asked.system_prompt, len(asked.earlier_turns), asked.turns, asked.expected) == (
        "system",
        2,
        ["user"],
        "Yes",
    )
    assert (recorded.identity, recorded.has_target, recorded.outcome) == ("7", False, None)


PIECES = ["input", "says", "calls", "tools", "messages", "role", ",", ";", "\n", '"', "{", "}", "[", "]", ":", "1", "/"]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.sampled_from(["", "input,tools,calls\n", '{"input":']), st.lists(st.sampled_from(PIECES), max_size=14))
def test_any_text_gives_cases_or_a_message(start, pieces):
    try:
        outcome = read_cases(start + "".join(pieces), "the file").cases
    except InvalidInput as error:
        outcome = "the file" in str(error)
    assert outcome


def test_a_forbidden_phrase_that_may_be_a_list_is_named():
    assert '"voucher, refund" as one phrase' in read_cases('input,never says\nHi,"voucher, refund"', "f").notice
    assert read_cases('input,never says\nHi,"$1,000\n/a|b/"', "f").notice is None
