"""What a model judge is told: standing instructions, the rubric, and the run as fenced data."""

import json
from dataclasses import dataclass

from misstep.infra.llm.prompts import fence, fill, load_prompt, slots_in
from misstep.judging.evidence.grounding import grounding_report, render_grounding
from misstep.judging.evidence.reading import Reading
from misstep.judging.evidence.transcript import Transcript, section
from misstep.judging.evidence.windows import cut_into_windows
from misstep.judging.judges.judge import Judge


@dataclass(frozen=True, kw_only=True)
class Prompts:
    texts: list[str]  # one for each window
    left_out: str | None


def default_rubric(judge: Judge) -> str:
    """The rubric of a judge that has only a description. It holds `{{trace}}`, so it can be edited and saved."""
    return fill(
        _text("rubric_pass_fail" if judge.result == "pass_fail" else "rubric_measure"), description=judge.description
    )


def instructions_for(judge: Judge) -> str:
    answer = fill(
        _text(f"answer_{judge.result}"),
        categories=json.dumps(judge.categories, ensure_ascii=False),
        minimum=f"{judge.minimum:g}",
        maximum=f"{judge.maximum:g}",
        failing=_failing_answers(judge),
    )
    return fill(_text("instructions"), answer=answer)


def prompts_for(judge: Judge, reading: Reading, transcript: Transcript, size: int) -> Prompts:
    """`size` is the room, in characters, for the run's text in each prompt."""
    rubric = rubric_of(judge)
    evidence = ""
    if "evidence" in slots_in(rubric):
        report = render_grounding(grounding_report(reading), transcript.label)
        evidence = section("Grounding report", report, size // 8)
    windows = cut_into_windows(transcript, size - len(evidence))
    texts = []
    for number, window in enumerate(windows.texts, 1):
        body = fill(rubric, trace=fence(window), evidence=fence(evidence))
        part = fill(_text("part"), number=str(number), count=str(len(windows.texts))) if windows.texts[1:] else ""
        texts.append("\n\n".join(filter(None, [body, part, _text("closing")])))
    return Prompts(texts=texts, left_out=windows.left_out)


def rubric_of(judge: Judge) -> str:
    rubric = (judge.rubric or "").strip() or default_rubric(judge)
    return rubric if "trace" in slots_in(rubric) else rubric + "\n\n{{trace}}"


def repair_prompt(prompt: str, earlier_answer: str) -> str:
    return fill(_text("repair"), prompt=prompt, earlier=fence(earlier_answer))


def _failing_answers(judge: Judge) -> str:
    failing = [json.dumps(category, ensure_ascii=False) for category in judge.failing_categories]
    if judge.fail_below is not None:
        failing.append(f"below {judge.fail_below:g}")
    if judge.fail_above is not None:
        failing.append(f"above {judge.fail_above:g}")
    return ", ".join(failing) or "none"


def _text(name: str) -> str:
    return load_prompt(__package__, name)
