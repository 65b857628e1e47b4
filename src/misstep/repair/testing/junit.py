"""A test run as JUnit XML, which CI systems show as a list of tests."""

import re
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from misstep.repair.testing.comparing import Change, Comparison
from misstep.repair.testing.results import AttemptResult, CaseResult, Mark, Status, SuiteResult
from misstep.runs.model import CALL_KINDS
from misstep.wire.runs import StepRecord
from misstep.wire.text import shorten, to_text
from misstep.wire.vocabulary import Kind

LONGEST_STEP = 2_000  # characters
LONGEST_TEXT = 50_000  # CI systems refuse reports of some tens of megabytes

_NOT_XML = re.compile("[^\t\n\x20-\x7e\xa0-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_TAGS = {Status.FAILED: "failure", Status.ERROR: "error", Status.UNCHECKED: "skipped"}
_COUNTS = {"failures": "failure", "errors": "error", "skipped": "skipped"}
_SPEAKERS = {Kind.USER: "user", Kind.LLM: "agent", Kind.RESPONSE: "agent"}


def junit_xml(result: SuiteResult, comparison: Comparison | None = None) -> bytes:
    """With a comparison, a failure that is no regression counts as skipped, so the report agrees with the exit code."""
    excused = {one.key for one in comparison.cases if one.change is not Change.REGRESSED} if comparison else set()
    root = Element("testsuites", name="misstep")
    suite = _add(root, "testsuite", name=result.suite)
    for case in result.cases:
        _add_case(suite, result.suite, case, excused=case.key in excused)
    for rule in result.required_unchecked:
        test = _add(suite, "testcase", name=f"Required rule: {shorten(rule.rule.text, 200)}", classname=result.suite)
        _add(test, "error", message=f"It went unchecked. {rule.reason}")
    totals = {name: str(len(suite.findall(f"testcase/{tag}"))) for name, tag in _COUNTS.items()}
    for element in (root, suite):
        element.attrib |= {"tests": str(len(suite)), **totals, "time": f"{result.seconds:.3f}"}
    if result.started_at:
        suite.set("timestamp", result.started_at.strftime("%Y-%m-%dT%H:%M:%S"))
    indent(root)
    xml: bytes = tostring(root, encoding="utf-8", xml_declaration=True)
    return xml + b"\n"


def _add_case(suite: Element, suite_name: str, case: CaseResult, *, excused: bool) -> None:
    name = case.name if case.key == case.name else f"{case.name} [{case.key}]"
    seconds = sum(attempt.seconds for attempt in case.attempts)
    test = _add(suite, "testcase", name=name, classname=suite_name, time=f"{seconds:.3f}")
    telling = case.telling
    message = (f"Flaky: passed {case.passes} of {len(case.attempts)}. " if case.flaky else "") + telling.reason
    details = "\n\n".join(map(_finding, telling.failures)) or message
    if excused and case.status.is_bad:
        _add(test, "skipped", details, message=f"Fails, but is no regression. {message}")
    elif case.status in _TAGS:
        _add(test, _TAGS[case.status], details, message=message)
    if conversation := _conversation(telling):
        _add(test, "system-out", conversation)


def _finding(mark: Mark) -> str:
    return f"{mark.aspect}: {mark.name}\n{mark.reason}" + (f"\n> {mark.evidence.quote}" if mark.evidence else "")


def _conversation(attempt: AttemptResult) -> str:
    lines = []
    for step in attempt.run.steps if attempt.run else ():
        if step.kind not in _SPEAKERS:
            lines.append(_event(step))
        elif step.output and not step.internal:
            lines.append(f"{_SPEAKERS[step.kind]}: {to_text(step.output)}")
    return "\n".join(shorten(line, LONGEST_STEP) for line in lines)


def _event(step: StepRecord) -> str:
    """Only a step that was given something, or is a call, is written as a call."""
    label = " ".join(filter(None, [None if step.kind is Kind.OTHER else step.kind.value, step.name])) or "step"
    result = step.error or to_text(step.output)
    if step.kind in CALL_KINDS or step.input:
        return f"{label}({step.input or ''}) -> {result}"
    return f"{label}: {result}" if result else label


def _add(parent: Element, tag: str, text: str | None = None, /, **attributes: str) -> Element:
    element = SubElement(parent, tag, {name: _legal(value) for name, value in attributes.items()})
    element.text = text and _legal(text)
    return element


def _legal(text: str) -> str:
    """XML cannot hold most control characters, even escaped, so they are spelled out."""
    return _NOT_XML.sub(lambda found: ascii(found[0])[1:-1], text[:LONGEST_TEXT])
