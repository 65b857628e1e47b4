"""A real browser. A test fails if its page logs an error, breaks the content security policy or calls another host."""

import re
import shutil

import pytest

_PROGRAMS = ("chromium-headless-shell", "chromium", "chromium-browser")  # the first is the same engine, at less cost
_SLOW_MS = 30_000  # it only stops a hung test
# Chromium logs every answer of 400 and up as an error, though a helpful "not found" page is no fault.
_REFUSAL = re.compile(r"Failed to load resource: the server responded with a status of 4\d\d")
_REPORT_VIOLATIONS = """document.addEventListener("securitypolicyviolation",
    (event) => console.error(`The policy refused ${event.violatedDirective}: ${event.blockedURI}`))"""


@pytest.fixture(scope="session")
def chromium():
    path = next(filter(None, map(shutil.which, _PROGRAMS)), None)
    if path is None:
        pytest.skip("needs Chromium on PATH")
    return path


# Playwright's event loop counts as running in this thread for as long as it is open, which would break the tests
# of other modules that start a loop of their own.
@pytest.fixture(scope="module")
def browser(chromium):
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=_SLOW_MS)
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=chromium)
        yield launched
        launched.close()


@pytest.fixture
def page(browser, server):
    """A Playwright page on `server`: `page.goto("/runs")`."""
    context = browser.new_context(base_url=server.url, viewport={"width": 1280, "height": 800})
    context.add_init_script(_REPORT_VIOLATIONS)
    opened, faults = context.new_page(), []

    def on_console(message):
        is_refusal = _REFUSAL.match(message.text) and "/static/" not in message.location["url"]
        if message.type == "error" and not is_refusal:
            faults.append(message.text)

    def on_request(request):
        if not request.url.startswith(f"{server.url}/"):
            faults.append(f"a request to {request.url}")

    opened.on("console", on_console)
    opened.on("pageerror", lambda error: faults.append(str(error)))
    context.on("request", on_request)
    yield opened
    context.close()
    assert not faults


def assert_accessible(page):
    """axe-core finds nothing serious or critical on the page as it stands."""
    from axe_playwright_python.base import AXE_SCRIPT

    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE_SCRIPT)
    found = page.evaluate("axe.run({resultTypes: ['violations']}).then((results) => results.violations)")
    serious = [
        f"{violation['id']}: {node['html'][:200]} {node['failureSummary']}"
        for violation in found
        if violation["impact"] in ("serious", "critical")
        for node in violation["nodes"][:3]
    ]
    assert not serious, "\n".join(serious)
