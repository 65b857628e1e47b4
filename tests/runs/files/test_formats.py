import gzip
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from misstep.runs.files import Problem, read_stream
from misstep.runs.files.streams import MAX_RUN_BYTES
from tests.support.transcripts import asks, outline, returns, says

RUNS = [{"id": name, "messages": [says("user", f"Café\u2028{name}")]} for name in "abc"]
A, B, C = (json.dumps(run, ensure_ascii=False) for run in RUNS)
LINES = f"{A}\n{B}\n{C}\n"


def read(content):
    return list(read_stream(io.BytesIO(content if isinstance(content, bytes) else content.encode()), "runs.jsonl"))


def shown(content):
    return [str(item) if isinstance(item, Problem) else item.id for item in read(content)]


@pytest.mark.parametrize(
    ("content", "lines"),
    [
        pytest.param(LINES, [1, 2, 3], id="json lines"),
        pytest.param(f"\ufeff\r\n{A}\r\n \r\n{B}\r\n\ufeff{C}", [2, 4, 5], id="marks, CRLF and blank lines"),
        pytest.param(f"{A}\r{B}\r{C}\r", [1, 1, 1], id="carriage returns"),
        pytest.param(f"{A},\n{B},\n{C}\n", [1, 2, 3], id="commas after lines"),
        pytest.param(f"# From May\n{A}\n// {A}\n{B}\n{C}\n", [2, 4, 5], id="comments"),
        pytest.param(f"```json\n{json.dumps(RUNS, indent=2)}\n```\n", [3, 12, 21], id="a code fence"),
        pytest.param(json.dumps(RUNS), [1, 1, 1], id="an array"),
        pytest.param(f"[\n\n{A},\n{B},\n{C},\n]\n", [3, 4, 5], id="an array with a run a line"),
        pytest.param(f"[{A},\n{B},\n{C}]", [1, 2, 3], id="a tight array"),
        pytest.param(json.dumps(RUNS, indent=2), [2, 11, 20], id="a pretty array"),
        pytest.param(json.dumps({"runs": RUNS, "next": {"page": 2}}, indent=1), [3, 12, 21], id="under runs"),
        pytest.param(json.dumps({"agent": "x", "runs": RUNS}), [1, 1, 1], id="under runs, after other keys"),
        pytest.param("\n".join(json.dumps(run, indent=0) for run in RUNS), [1, 10, 19], id="pretty objects in a row"),
        pytest.param(gzip.compress(LINES.encode()), [1, 2, 3], id="gzip"),
    ],
)
def test_every_layout_gives_the_same_runs(content, lines):
    runs = read(content)
    assert [(run.id, run.request) for run in runs] == [(name, f"Café\u2028{name}") for name in "abc"]
    assert [str(run.origin) for run in runs] == [f"runs.jsonl line {line}" for line in lines]


MESSAGES = [says("user", "Hi"), asks(("a", "f", "{}")), returns("a", "x")]


@pytest.mark.parametrize(
    "content", [json.dumps(MESSAGES), json.dumps(MESSAGES, indent=2), "\n".join(map(json.dumps, MESSAGES))]
)
def test_a_file_of_messages_is_one_run(content):
    [run] = read(content)
    assert (run.id, outline(run.steps)) == (None, [("user", "Hi"), ("llm", None), ("f", "{}", "x")])


@pytest.mark.parametrize("content", [json.dumps([MESSAGES] * 2), f"{json.dumps(MESSAGES)}\n" * 2])
def test_each_list_of_messages_is_a_run(content):
    assert [len(run.steps) for run in read(content)] == [3, 3]


def test_message_lines_are_grouped_by_their_conversation():
    lines = [says("user", "a", session_id=1), says("user", "b", session_id=2), says("robot", "?")]
    problem, *runs = read("\n".join(map(json.dumps, [*lines, says("assistant", "c", session_id=1)])))
    assert str(problem).startswith('runs.jsonl line 3: "role" is "robot"')
    assert [(run.session_id, run.request, run.response) for run in runs] == [("1", "a", "c"), ("2", "b", None)]


BAD_LINES = [
    (b'{"messages": "Hi"}', '"messages" is a string; expected a list'),
    (b'{"id": "x", "messages": [', "the JSON stops before it is complete"),
    (b'{"id": "x", "messages": [{"role": "us', "the JSON stops before it is complete"),
    (b"{", "the JSON stops before it is complete"),
    (b"{'id': 'x'}", "single quotes at column 2"),
    (b'{"id": "x", }', "a spare comma near column"),
    (b"2025-05-03 INFO started", "not JSON (expecting { or [ at column 1)"),
    (b"[1, 2, 3]", "this list holds no messages"),
    (b"[]", "this list holds no messages"),
    (b'{"id": "caf\xe9"}', "not UTF-8"),
    (b'{"id": ' + b"9" * 5000 + b"}", "a number has thousands of digits"),
    (b'[{"role": "user", "content": ' + b"[" * 150 + b"]" * 150 + b"}]", "messages[0]: data is nested more than"),
    (b"[" * 200_000, "nested more than 100 levels"),
]


@pytest.mark.parametrize(("bad", "cause"), BAD_LINES, ids=range(len(BAD_LINES)))
@pytest.mark.parametrize(("place", "good"), [(0, 1), (0, 3), (1, 3), (3, 3)])
def test_a_bad_line_is_reported_in_its_place_and_the_rest_is_read(bad, cause, place, good):
    lines = [line.encode() for line in (A, B, C)[:good]]
    items = shown(b"\n".join([*lines[:place], bad, *lines[place:]]) + b"\n")
    problem = items.pop(place)
    assert problem.startswith(f"runs.jsonl line {place + 1}: ")
    assert cause in problem
    assert items == ["a", "b", "c"][:good]


def test_a_bad_run_in_an_array_is_named_by_its_place():
    assert shown(f'[{A}, {{"messages": 1}}, {C}]') == [
        "a",
        'runs.jsonl line 1: run 2: "messages" is a number; expected a list',
        "c",
    ]


def test_a_broken_document_keeps_the_runs_before_the_mistake():
    first, problem = shown(json.dumps(RUNS, indent=2).replace('"b",', '"b"'))
    assert first == "a"
    assert problem.startswith("runs.jsonl line 13: not JSON (expecting ',' delimiter")
    assert problem.endswith("nothing after it was read")


def test_text_around_a_document_is_reported_and_the_document_is_read():
    before, *runs, after = shown(f"The runs:\n{json.dumps(RUNS, indent=2)}\nThat is all.\n")
    assert runs == ["a", "b", "c"]
    assert (before[:27], after[:28]) == ("runs.jsonl line 1: not JSON", "runs.jsonl line 31: not JSON")


def test_a_mistake_near_the_top_of_a_document_is_one_problem():
    [problem] = shown(json.dumps(RUNS, indent=2).replace('"a",', "a,"))
    assert problem.startswith("runs.jsonl line 3: not JSON")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "the file is empty"),
        (b"\xef\xbb\xbf \r\n", "the file is empty"),
        (b"[]", "holds no"),
        (b'{"runs": []}', '"runs" is empty'),
        (b"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR", "a binary file"),
        (LINES.encode("utf-16"), "not UTF-8"),
        (LINES.encode("utf-16-le"), "not UTF-8"),
        (b"\x1f\x8b is not really gzip", "the gzip data is damaged"),
        (b"\n" * 200_000, "lines in a row are blank"),
    ],
    ids=range(9),
)
def test_a_file_with_nothing_to_read_is_one_problem(content, cause):
    [problem] = shown(content)
    assert cause in problem


def test_a_cut_gzip_file_keeps_the_runs_before_the_cut():
    assert shown(gzip.compress(LINES.encode())[:-8]) == [
        *"abc",
        "runs.jsonl: the gzip data is cut short; copy or download the file again",
    ]


@pytest.mark.parametrize("start", ["", f"{A}\n"])
def test_endless_bad_lines_end_the_file(start):
    items = shown(start + "id,role,content\n" * 30_000)
    assert len(items) == 10_001 + bool(start)
    assert "stopped after 10,000 bad lines in a row" in items[-1]


def test_a_gzip_bomb_is_refused():
    megabyte = gzip.compress(b"x" * 1_000_000)
    [problem] = shown(megabyte * 2000)
    assert "unzips to over 500 times its size" in problem


def test_a_line_over_the_limit_is_refused_and_the_next_is_read(tmp_path):
    with (tmp_path / "big").open("w+b") as file:
        file.write(f'{A}\n{{"id": "'.encode())
        file.seek(MAX_RUN_BYTES + 3_000_000)  # a hole takes no room on disk
        file.write(f"\n{B}".encode())
        file.seek(0)
        first, problem, last = read_stream(file, "big")
    assert (first.id, last.id, last.origin.line) == ("a", "b", 3)
    assert str(problem).startswith("big line 2: the line is over 200 MB")


def test_a_50_megabyte_transcript_is_read():
    output = "x" * 50_000_000
    [run] = read(json.dumps({"messages": [asks(("a", "cat", "{}")), returns("a", output)]}))
    assert len(run.steps[1].output) == len(output)


def test_json_lines_are_streamed():
    file = io.BytesIO(LINES.encode() * 20_000)
    assert next(read_stream(file, "runs.jsonl")).id == "a"
    assert file.tell() < len(file.getvalue()) / 10


def test_nul_and_lone_surrogates_are_replaced():
    [run] = read(b'{"messages": [{"role": "user", "content": "a\\u0000b\\ud83dc\x00"}]}')
    assert run.request == "a\ufffdb\ufffdc\ufffd"


@given(st.sampled_from([LINES, json.dumps({"runs": RUNS}, indent=1)]), st.data())
def test_a_damaged_file_gives_runs_and_problems_and_never_raises(content, data):
    start = data.draw(st.integers(0, len(content)))
    end = data.draw(st.integers(start, len(content)))
    assert shown(content.encode()[:start] + data.draw(st.binary(max_size=3)) + content.encode()[end:])


def test_a_first_message_that_nests_too_deeply_is_one_bad_line():
    deep = '{"role": "user", "content": ' + "[" * 150 + "]" * 150 + "}"
    problem, _ = shown(f"{deep}\n{A}\n")
    assert problem.startswith("runs.jsonl line 1: data is nested more than 100 levels")
