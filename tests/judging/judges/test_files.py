import re
from pathlib import Path

import pytest

from misstep.judging.judges.files import load_judges, pick_judges
from misstep.judging.judges.starters import STARTER_JUDGES
from misstep.wire.errors import InvalidInput

RUDE = 'name = "rude"\ndescription = "The agent is rude."\n'


@pytest.fixture
def load(tmp_path):
    def load(content):
        path = tmp_path / "judges.toml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_judges(path)

    return load


@pytest.mark.parametrize(
    "content",
    [
        f"[[judge]]\n{RUDE}",
        f"[[judges]]\n{RUDE}",
        f"[Judge]\n{RUDE}",
        '[judges.rude]\ndescription = "The agent is rude."',
        f"\ufeff\n[[judge]]\n{RUDE}".replace("\n", "\r\n"),
    ],
)
def test_a_name_and_a_sentence_is_a_judge_however_the_file_is_laid_out(load, content):
    assert [(judge.name, judge.description, judge.check) for judge in load(content)] == [
        ("rude", "The agent is rude.", None)
    ]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "holds no judges"),
        (RUDE, '"name" is not in a judge'),
        ("judge = [1]", "must hold tables"),
        ("[[judge]]\nname = rude", "not valid TOML: Invalid value (at line 2"),
        (f"[[judge]]\n{RUDE}".encode("utf-16"), "Save it as UTF-8"),
        ("a = " + "[" * 5_000, "not valid TOML"),
        ("a = " + "9" * 5_000, "not valid TOML"),
        ("#" * 2_000_001, "too large"),
        (f'[[judge]]\n{RUDE}[[judge]]\ndescription = "x"', 'judge 2: "name" is missing'),
        (
            '[[judge]]\nname = "a"\ndescripton = "x"',
            'judge "a": there is no key "descripton"; the nearest is "description"',
        ),
        (f"[[judge]]\n{RUDE}step_filter = {{ error = true }}", '"step_filter.error"; the nearest is "errored"'),
        (f'[[judge]]\n{RUDE}result = "score"', 'judge "rude": "result": Input should be'),
        (f'[[judge]]\n{RUDE}result = "category"', 'needs at least two "categories"'),
        (f'[[judge]]\n{RUDE}rubric = "{{{{trce}}}}"', "has the slot {{trce}}"),
        (f'[[judge]]\n{RUDE}model = "gpt-4o"', "provider:model"),
        (f'[[judge]]\n{RUDE}check = "nope"', 'no check "nope"'),
        (f"[[judge]]\n{RUDE}check_settings = {{ a = 1 }}", 'needs a "check"'),
        ('[[judge]]\nname = "retry_storm"\ncheck_settings = { nope = 1 }', 'no setting "nope"'),
        (f"[[judge]]\n{RUDE}" * 2, "another judge in the file has this name"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_is_named_with_its_file(load, content, words):
    with pytest.raises(InvalidInput, match=r"judges\.toml") as raised:
        load(content)
    assert words in str(raised.value)


def test_the_manuals_example_loads(load):
    manual = (Path(__file__).resolve().parents[3] / "docs" / "grading.md").read_text(encoding="utf-8")
    judges = load(re.search(r"```toml\n(.*?)```", manual, re.DOTALL)[1])
    assert [judge.result for judge in judges] == ["pass_fail", "pass_fail", "category", "pass_fail"]
    assert judges[1].step_filter.errored and judges[3].check == "retry_storm"


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InvalidInput, match=r"absent\.toml cannot be read"):
        load_judges(tmp_path / "absent.toml")


def test_a_starter_keeps_what_the_file_does_not_change(load):
    unchecked, reworded = load(
        '[judge.retry_storm]\ncheck = false\n[judge.Ungrounded-Claim]\ndescription = "Invents prices."'
    )
    assert unchecked.check is None and "polling" in unchecked.rubric
    assert (reworded.name, reworded.check, reworded.rubric) == ("ungrounded_claim", "ungrounded_claim", None)
    assert pick_judges([*STARTER_JUDGES, reworded], [])[0] is reworded


def test_judges_are_picked_by_name_in_any_spelling():
    assert [judge.name for judge in pick_judges(STARTER_JUDGES, ["Retry Storm", "retry-storm"])] == ["retry_storm"]
    with pytest.raises(InvalidInput, match='the nearest is "retry_storm"'):
        pick_judges(STARTER_JUDGES, ["retry_strom"])
