"""The manual's links, and the lists and figures in it that the code decides. Its samples are in test_docs_*.py."""

import re

import pytest
from annotated_types import Le, MaxLen

from misstep.fronts import bodies
from misstep.infra.outbound.webhooks import ANSWER_BYTES
from misstep.judging.grading.catalog import MOST_JUDGES
from misstep.monitor.alerts.delivery.destinations import MOST_DESTINATIONS, MOST_RECIPIENTS
from misstep.monitor.automations.catalog import MOST_AUTOMATIONS
from misstep.operations.entry_files import LONGEST_FILE
from misstep.operations.ingest import MOST_RUNS
from misstep.repair.suites.targets import MOST_TARGETS
from misstep.repair.testing.targets.deliveries import LARGEST_REPLY
from misstep.runs import packing
from misstep.runs.privacy import Redaction
from misstep.wire.shapes import Name, PageRequest
from tests.support.manual import PAGES, ROOT, SAMPLES, inline_tokens, tokens_of

TESTED_LANGUAGES = {"python", "sh", "json", "toml", "csv", "js", "jinja"}
UNTESTED_LANGUAGES = {"text", "nginx"}  # output, and another program's settings
VARIABLE = re.compile(r"MISSTEP_[A-Z_]*[A-Z]")


def relative_links(page):
    addresses = (token.attrs.get("href") or token.attrs.get("src") for token in inline_tokens(page))
    return [address for address in addresses if address and not re.match(r"\w+:", address)]


def anchors_of(page):
    tokens = tokens_of(page)
    headings = (tokens[place + 1].content for place, token in enumerate(tokens) if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(page, address):
    path, _, anchor = address.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors_of(target))


def variables_in(*files):
    return {name for file in files for name in VARIABLE.findall(file.read_text(encoding="utf-8"))}


def bound(field, kind):
    return next(one for one in field.metadata if isinstance(one, kind))


def test_every_relative_link_leads_to_a_file_and_its_heading():
    links = [(page, address) for page in PAGES for address in relative_links(page)]
    assert len(links) > len(PAGES)
    assert [f"{page.name}: {address}" for page, address in links if not resolves(page, address)] == []


def test_the_readme_leads_to_every_page():
    linked = {ROOT / address.partition("#")[0] for address in relative_links(PAGES[0])}
    assert set(PAGES[1:]) - linked == set()


def test_no_sample_is_in_a_language_that_the_tests_would_pass_over():
    assert [str(one) for one in SAMPLES if one.language not in TESTED_LANGUAGES | UNTESTED_LANGUAGES] == []


def test_the_table_of_settings_has_each_variable_that_the_code_or_the_manual_names():
    rows = re.findall(r"^\| `(MISSTEP_\w+)`", (ROOT / "docs/settings.md").read_text(encoding="utf-8"), re.MULTILINE)
    assert sorted(rows) == sorted(variables_in(*(ROOT / "src").rglob("*.py")))
    assert variables_in(*PAGES) == set(rows)


@pytest.mark.parametrize(
    "row",
    [
        f"after inflating | {bodies.LARGEST_BODY // bodies.MEGABYTE} MB |",
        f"at once | {bodies.MOST_BODIES}, or {bodies.MOST_BYTES // bodies.MEGABYTE} MB together",
        f"one request | {MOST_RUNS:,} |",
        f"list | {bound(PageRequest.model_fields['limit'], Le).le:,}; {PageRequest().limit} by default",
        f"suite | {Name.__metadata__[0].max_length} characters",
        f"filtered by | The first {packing.MOST_ATTRIBUTES};",
        f"index | The first {packing.LONGEST_KEY} characters",
        f"knows | {packing.MOST_WORDS:,};",
        f"targets for tests | {MOST_JUDGES}, {MOST_AUTOMATIONS} and {MOST_TARGETS} |",
        f"recipients of one | {MOST_DESTINATIONS} and {MOST_RECIPIENTS} |",
        f"memory entries | {LONGEST_FILE:,} characters",
        f"under test | {LARGEST_REPLY:,} bytes",
        f"redact | {bound(Redaction.model_fields['patterns'], MaxLen).max_length} |",
        f"is read | The first {ANSWER_BYTES // 1024} kB",
    ],
)
def test_the_stated_limits_are_those_of_the_code(row):
    assert row in (ROOT / "docs/limits-and-security.md").read_text(encoding="utf-8")
