"""Every Python sample of the manual is run, against a real server.

A page's samples run in order and share their names. One whose paragraphs all stand in an example is an excerpt, and
test_examples.py runs it. A page whose samples lean on names that it does not show has a function in `AROUND`.
"""

import os
import sys
from contextlib import closing
from random import Random
from types import ModuleType, SimpleNamespace

import pytest
from jinja2 import Environment
from jinja2.nodes import Getattr

import misstep
from misstep.demo import stage
from misstep.demo.shop import Shop
from misstep.fronts import registry
from misstep.fronts.rest import api
from misstep.fronts.web import declaring, site
from misstep.fronts.web.pages import incidents as incident_pages
from misstep.fronts.web.pages import suites as suite_pages
from misstep.infra.clock import system_clock
from misstep.judging.judges.checks import CHECKS
from misstep.operations import incidents, overview, suites
from misstep.runs.otlp import dialects
from misstep.runs.readers import messages, read_run
from tests.support import otlp
from tests.support.lines import chat_line, refund_line
from tests.support.manual import PAGES, ROOT, samples_in
from tests.support.server import ThreadServer

pytestmark = pytest.mark.sqlite_only

EXAMPLES = [path.read_text(encoding="utf-8") for path in (ROOT / "examples").glob("*_agent.py")]
RECIPES = "CONTRIBUTING.md"


def is_excerpt(sample):
    paragraphs = [one.strip("\n") for one in sample.text.split("\n\n")]
    return any(all(one in example for one in paragraphs) for example in EXAMPLES)


def to_run(page):
    return [one for one in samples_in("python", page) if not is_excerpt(one)]


def run_samples(samples, names):
    for sample in samples:
        exec(compile("\n" * sample.line + sample.text, sample.page, "exec"), names)
    return SimpleNamespace(**names)


@pytest.fixture
def imported(monkeypatch):
    """`imported(*samples, **names)` gives a module made of them."""

    def as_module(*samples, **names):
        monkeypatch.setitem(sys.modules, "sample", module := ModuleType("sample"))
        vars(module).update(names)
        run_samples(samples, vars(module))
        return module

    return as_module


def recipe(path):
    (sample,) = [one for one in samples_in("python", RECIPES) if one.text.startswith(f"# src/misstep/{path}")]
    return sample


def around_replay(samples, server, monkeypatch):
    monkeypatch.setenv("REPLAY_SECRET", "whsec_" + "A" * 44)
    given = {"Misstep": misstep.Misstep, "os": os, "PROMPT": "Be brief.", "think": lambda *_: "Hello."}
    agent = run_samples(samples[:1], given)
    agent.answer("Hi")
    with agent.client.run("Refund order 17") as run:
        run_samples(samples[1:], given | {"run": run})
    assert agent.client.close()
    assert {run["task_input"] for run in server.get("/runs")["items"]} == {"Hi", "Refund order 17"}


def around_demo(samples, _server, _monkeypatch):
    shop = Shop(system_clock, Random(0))
    fields = set(vars(shop))
    for scene in run_samples(samples, dict(vars(stage))).SCENES:
        scene.act(SimpleNamespace(shop=shop))
    assert set(vars(shop)) == fields


def around_web_development(samples, server, monkeypatch):
    given = vars(suites) | vars(incidents) | vars(overview) | vars(incident_pages) | vars(suite_pages) | vars(declaring)
    shown = run_samples(samples, given)
    pages = SimpleNamespace(list=shown.suites_page, add=shown.add_suite)
    monkeypatch.setattr(site, "PAGES", [pages])
    server.post("/runs", agent="support", runs=[chat_line("1", "Hi", "Hello")])
    with closing(ThreadServer(server.installation)) as own:
        posted = own.client.post("/suites?agent=support", data={"name": "Returns"}, headers={"origin": own.url})
    assert (posted.status_code, [one["name"] for one in server.get("/eval/suites")["items"]]) == (303, ["Returns"])


def around_api(samples, server, _monkeypatch):
    server.post("/runs", agent="support", runs=[refund_line(str(number), fails=True) for number in range(3)])
    server.settle()
    shown = run_samples(samples, {})
    with closing(shown.api):
        assert len({run["id"] for run in shown.every("/runs", verdict="fail", limit=2)}) == 3


def plainly(samples, _server, _monkeypatch):
    for value in vars(run_samples(samples, {})).values():
        if isinstance(value, misstep.Misstep):
            assert value.close()


AROUND = {
    "replay.md": around_replay,
    "demo.md": around_demo,
    "web-development.md": around_web_development,
    "api.md": around_api,
}


@pytest.mark.parametrize("page", [page.name for page in PAGES if to_run(page.name) and page.name != RECIPES])
def test_the_samples_of_a_page_run(page, server, monkeypatch):
    monkeypatch.setenv("MISSTEP_URL", server.url)
    monkeypatch.chdir(ROOT)
    AROUND.get(page, plainly)(to_run(page), server, monkeypatch)


@pytest.mark.parametrize("sample", samples_in("jinja"), ids=str)
def test_a_template_parses_and_uses_macros_that_exist(sample):
    components = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("src/**/components/*.html"))
    used = [
        one.attr for one in Environment().parse(sample.text).find_all(Getattr) if getattr(one.node, "name", "") == "ui"
    ]
    assert used and [name for name in used if f"macro {name}(" not in components] == []


@pytest.mark.parametrize("sample", to_run(RECIPES), ids=str)
def test_a_recipe_loads_and_names_a_folder_that_exists(sample, imported):
    path = ROOT / sample.text.partition("\n")[0].removeprefix("# ")
    assert imported(sample).__doc__ and path.parent.is_dir()


def test_the_recipe_for_a_check_fails_a_run_with_its_quote(imported, monkeypatch, tmp_path):
    check = imported(recipe("judging")).CHECK
    monkeypatch.setitem(CHECKS, check.name, check)
    (judges := tmp_path / "judges.toml").write_text(samples_in("toml", RECIPES)[0].text)
    runs = [chat_line("1", "Hello", "Dear {{name}}, welcome."), chat_line("2", "Hello", "Dear Sam, welcome.")]
    (failing,) = misstep.grade(runs, judges=[judges]).failing
    assert (failing.run_id, "{{name}}" in failing.failures[0].evidence[0].quote) == ("1", True)


def test_the_recipe_for_a_format_reads_its_messages(imported, monkeypatch):
    monkeypatch.setattr(messages, "FORMATS", [imported(recipe("runs/readers")), *messages.FORMATS])
    run = read_run([{"speaker": "customer", "utterance": "Hi"}, {"speaker": "bot", "utterance": "Hello"}])
    assert (run.request, run.response) == ("Hi", "Hello")


def test_the_recipe_for_a_dialect_gives_a_tool_step(imported, monkeypatch):
    monkeypatch.setattr(dialects, "DIALECTS", [imported(recipe("runs/otlp")), *dialects.DIALECTS])
    keys = {"acme.tool.name": "get_order", "acme.tool.arguments": '{"id": 17}', "acme.tool.result": "shipped"}
    run = otlp.run_of(otlp.agent_span(1, request="Where is it?", answer="It shipped."), otlp.span(2, 1, keys))
    assert [(one.name, one.arguments, one.output) for one in run.steps if one.is_call] == [
        ("get_order", {"id": 17}, "shipped")
    ]


def test_the_recipe_for_an_operation_gives_a_route(imported, monkeypatch, installation):
    monkeypatch.setattr(
        api, "OPERATIONS", [*registry.OPERATIONS, *registry.declared_in(imported(recipe("operations")))]
    )
    with closing(ThreadServer(installation)) as server:
        (run_id,) = server.post("/runs", agent="support", runs=[chat_line("1", "Hi", "Hello")])["ids"]
        assert server.get(f"/runs/{run_id}/size") == {"steps": 2}
