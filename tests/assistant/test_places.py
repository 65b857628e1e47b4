import pytest

from misstep.assistant.places import Place
from misstep.wire import links


@pytest.mark.parametrize(
    ("address", "kind", "entity"),
    [
        (links.home(), "home", None),
        (links.overview("a/b", days=7), "overview", None),
        (links.runs("a", verdict="fail"), "runs", None),
        (links.run("ab12", step="s/1"), "run", ("run", "ab12")),
        (links.comparison("ab12", "cd34"), "run_comparison", ("run", "ab12")),
        (links.session("a", "x/y?z"), "session", ("session", "x/y?z")),
        (links.session("a", ".."), "session", ("session", "..")),
        (links.session("a", "-"), "session", ("session", "-")),
        (links.judge_editor("a"), "judge_editor", None),
        (links.judge_editor("a", 3, draft={"rubric": "?#"}), "judge_editor", ("judge", "3")),
        (links.rule_check("a", run="ab12"), "rules", ("run", "ab12")),
        (links.rule_check("a", session="x"), "rules", ("session", "x")),
        (links.report_preview(3), "page", None),
        (f"{links.incident(3)}/mute", "incident", ("incident", "3")),
        (f"{links.fix(3)}/edit/hint", "fix", ("fix", "3")),
        (links.repair_policy("a"), "fixes", None),
        (links.suite_case(3, 4), "suite", ("suite", "3")),
        (links.test_comparison(3, 2), "test_comparison", ("test_run", "3")),
        (f"{links.test_run(3)}/cases/2", "test_run", ("test_run", "3")),
        (links.entry(3, version=2), "entry", ("entry", "3")),
        (links.branch(3), "memory", None),
        (f"{links.note(3)}/edit", "note", ("note", "3")),
    ],
)
def test_an_address_gives_its_kind_of_page_and_what_it_shows(address, kind, entity):
    place = Place.of(address)
    assert (place.kind, place.entity and (place.entity.kind, place.entity.id)) == (kind, entity)
