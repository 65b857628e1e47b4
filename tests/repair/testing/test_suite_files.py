import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from misstep.judging.judges.judge import Judge
from misstep.judging.judges.starters import STARTER_JUDGES
from misstep.judging.rules.rule import Rule
from misstep.repair.replay.cases import case_of
from misstep.repair.testing.cases import Case
from misstep.repair.testing.converting import from_replay_case, to_replay_case
from misstep.repair.testing.suite_files import SuiteFile, load_suite
from misstep.repair.testing.suite_writing import write_suite
from misstep.repair.testing.targets.settings import TargetSettings
from misstep.runs.readers import read_run
from misstep.wire.errors import InvalidInput
from misstep.wire.replay import Expectation

CASE = '[[case]]\nturns = "Hi"\n'
RUN = {
    "global_id": "a" * 32,
    "system_prompt": "Be brief.\r\nVery.",
    "tools": [{"name": "get_order", "parameters": {"type": "object", "default": None}}],
    "context": [{"id": "1", "kind": "user", "output": "Hello"}, {"id": "2", "kind": "llm", "output": "Hi"}],
    "steps": [
        {"kind": "user", "output": "Order 17?"},
        {"kind": "memory_read", "name": "policy/returns", "output": "30 days", "attributes": {"entry_id": 4}},
        {"kind": "tool", "name": "get_order", "input": {"id": 17}, "output": {"note": None}},
        {"kind": "tool", "name": "ping", "error": "down"},
        {"kind": "user", "output": "And?"},
    ],
    "model": "m",
    "attributes": {"plan": "pro"},
}


def loaded(folder, text):
    (folder / "suite.toml").write_bytes(text.encode())
    return load_suite(folder / "suite.toml")


def test_a_run_becomes_a_case_and_comes_back_whole():
    recorded = case_of(read_run(RUN), Expectation.REPAIR)
    assert to_replay_case(from_replay_case(recorded)) == recorded


def test_an_exported_suite_is_read_back_as_it_was(tmp_path):
    cases = [
        from_replay_case(case_of(read_run(RUN), Expectation.KEEP)),
        Case(goal="A refund", calls={"tool": "a", "arguments": {"b": {"c": 1}}}, attributes={"d": 1.5}),
        Case(messages=[{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Ho"}]),
    ]
    suite = SuiteFile(
        name="All of it",
        cases=cases,
        target=TargetSettings(endpoint="http://localhost:1/v1", model="m", tools=RUN["tools"], settings={"seed": 1}),
        judges=[
            STARTER_JUDGES[0],
            STARTER_JUDGES[1].model_copy(update={"check": None}),
            Judge(name="rude", description="It is rude.", step_filter={"name": "a*"}),
        ],
        rules=[Rule(text="No refunds.", binding="never call refund", required=True), Rule(text="Hm.", enabled=False)],
        instructions="No refunds.\nHm.",
        repeats=3,
    )
    assert loaded(tmp_path, write_suite(suite)) == suite


@settings(derandomize=True, max_examples=40, deadline=None)
@given(text=st.text(st.sampled_from("\"'\\\r\n\t\x1b\x7f[]#= é😀\u2028")))
def test_any_text_survives_the_export(text, tmp_path_factory):
    case = Case(name="a", turns=f"x{text}x", tool_results={"tool": "t", "output": {text: [text]}})
    assert loaded(tmp_path_factory.getbasetemp(), write_suite(SuiteFile(name="s", cases=[case]))).cases == [case]


def test_other_files_are_found_beside_the_suite(tmp_path):
    files = {
        "more.csv": "input,owner\nHo,me",
        "prompt.md": "Be kind.",
        "rules.toml": '[[rule]]\ntext = "Be kind."\nrequired = true',
        "judges.toml": '[[judge]]\nname = "rude"\ndescription = "It is rude."',
        "tools.json": '[{"type": "function", "function": {"name": "ping"}}]',
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    suite = loaded(
        tmp_path,
        '\ufeffcases = "more.csv"\r\nInstructions-File = "prompt.md"\nrules = "rules.toml"\n'
        'judges_file = "judges.toml"\njudges = "rude"\ntool_results = [{tool = "ping", output = "shared"}]\n'
        '[target]\nendpoint = "http://localhost:1/v1"\nmodel = "m"\ntools = "tools.json"\n'
        f'{CASE}tool_results = {{tool = "ping", output = "own"}}',
    )
    assert [(case.name, [one.output for one in case.tool_results]) for case in suite.cases] == [
        ("Hi", ["own"]),
        ("Ho", ["shared"]),
    ]
    assert (suite.instructions, suite.own_rules[0].required, suite.target.tools[0].name) == ("Be kind.", True, "ping")
    assert [judge.name for judge in suite.judges] == ["rude"]
    assert '"owner"' in suite.notices[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no cases"),
        ("name = x", "not valid TOML.*line 1"),
        (f"repeat = 2\n{CASE}", '"repeat": there is no such field'),
        (f"repeats = 0\n{CASE}", '"repeats"'),
        (f"{CASE}repeats = 2", 'case 1: "repeats" is a setting of the whole suite'),
        (f'{CASE}name = "A"\nsayz = "x"', r'case 1 \("A"\): .*"sayz"'),
        (CASE * 2, "also the case at"),
        ('cases = "gone.csv"', "gone.csv cannot be read"),
        (f'judges = ["retry_strom"]\n{CASE}', 'nearest is "retry_storm"'),
        (f'instructions = "prompt.md"\n{CASE}', "instructions_file"),
        (f'{CASE}[[rule]]\ntext = "A"\nbinding = "nonsense"', "rule 1.*nonsense"),
        (f'{CASE}[target]\nendpoint = "http://localhost:1"', 'needs the "model"'),
        (f'{CASE}[target]\nwebhook = "http://localhost:1"\ncall_tools = true', 'does not go with "webhook"'),
        (f'{CASE}tool_results = {{tool = "a", output = nan}}', "holds nan or inf"),
        pytest.param(f"repeats = {'9' * 5_000}", "a number of thousands of digits", id="a long number"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    with pytest.raises(InvalidInput, match=message):
        loaded(tmp_path, text)


def test_a_date_typed_without_quotes_is_its_text(tmp_path):
    (case,) = loaded(
        tmp_path, f'{CASE}says = [2026-05-03]\ntool_results = {{tool = "a", output = {{on = 2026-05-03}}}}'
    ).cases
    assert (case.says, case.tool_results[0].output) == (["2026-05-03"], {"on": "2026-05-03"})


def test_a_key_in_place_of_its_variable_is_not_shown(tmp_path):
    target = TargetSettings(endpoint="http://localhost:1", model="m", api_key_env="sk-very-secret")
    with pytest.raises(InvalidInput, match="name of an environment variable") as refusal:
        target.build(tmp_path, None)
    assert "very-secret" not in str(refusal.value)


def test_a_case_that_is_exported_does_not_count_as_edited(tmp_path):
    case = Case(turns=["Hi"], tool_results=[{"tool": "f", "output": {"table": {"a": 1}, "after": 2}}])
    (file := tmp_path / "suite.toml").write_text(write_suite(SuiteFile(name="s", cases=[case])))
    assert load_suite(file).cases[0].fingerprint == case.fingerprint
