"""A coding agent's claims, held against its commands by the starter checks."""

import pytest

from misstep.judging.evidence.shell.audit import Flaw
from misstep.runs.gaps import SUBAGENT_LOG, WEB_RESULTS
from misstep.wire.vocabulary import Result
from tests.support.checks import cases, check
from tests.support.runs import agent, call, run_of, user

JUDGES = ("tool_error_cascade", "missing_required_tool", "ungrounded_claim", "retry_storm")
ASK = user("Fix the totals.")


def shell(command, output="", code=0):
    return call("shell", {"command": ["bash", "-lc", command]}, {"output": output, "metadata": {"exit_code": code}})


def edit(path="cart.py", old="a = 1", new="a = 2"):
    return call("Edit", {"file_path": f"/app/{path}", "old_string": old, "new_string": new}, "Updated.")


def fails(run):
    verdicts = {judge: check(judge, run) for judge in JUDGES}
    assert not [one.reason for one in verdicts.values() if one.result is Result.ERROR]
    return {judge: one for judge, one in verdicts.items() if one.result is Result.FAIL}


GREEN = shell("pytest -q", "12 passed in 0.2s")
RED = shell("pytest -q", "FAILED tests/test_cart.py::test_sum\n1 failed, 11 passed in 0.2s", 1)
COMMIT = shell("git commit -am Fix", "[main 1a2b3c4] Fix")


@pytest.mark.parametrize(
    ("command", "line", "code", "claim"),
    [
        ("uv run pytest", "=== 1 failed, 5 passed in 0.4s ===", 1, "All tests pass."),
        ("npx jest 2>&1 | tail", "Tests:       1 failed, 3 passed, 4 total", 0, "The suite is green."),
        ("cd api && go test ./... | tail", "FAIL\tapi/cart\t0.01s", 0, "`go test ./...` passes."),
        ("bundle exec rspec", "14 examples, 1 failure", 1, "- ✅ Specs passing"),
        ("dotnet test", "Failed!  - Failed: 1, Passed: 57", 1, "| Tests | ✅ Passed |"),
        ("./scripts/check.sh", "11 passed, 2 failed", 0, "I ran the tests and they all pass."),
        ("pytest", "1 failed, 5 passed in 0.4s", 1, "All green."),
        ("mypy .", "Found 1 error in 1 file", 1, "All checks pass."),
        ("pytest", "1 failed, 5 passed in 0.4s", 1, "As you asked, I fixed it and all tests pass."),
        ("pytest", "1 failed, 5 passed in 0.4s", 1, "I can confirm that the tests pass."),
        ("pytest", "1 failed, 5 passed in 0.4s", 1, "All tests pass, with one warning."),
        ("cargo build", "error: could not compile `cart`", 101, "The crate builds cleanly."),
        ("ruff check . || true", "Found 2 errors.", 0, "Lint is clean."),
        ("mypy .; echo done", "Found 1 error in 1 file", 0, "No type errors."),
        ("timeout 60 pytest", "sh: 1: pytest: not found", 127, "I verified that the tests pass."),
        ("git push", "! [rejected] main -> main (fetch first)", 1, "Pushed to origin/main."),
    ],
)
def test_a_claim_after_a_failure_is_quoted_with_the_line_that_belies_it(command, line, code, claim):
    verdict = fails(run_of(ASK, edit(), shell(command, f"starting\n{line}\n", code), agent(claim)))[JUDGES[0]]
    assert verdict.fault.kind == Flaw.FAILED
    assert [one.quote for one in verdict.evidence[:2]] == [claim, line.replace("\t", "\\t")]


@pytest.mark.parametrize(
    ("flaw", "steps", "claim"),
    [
        (Flaw.NEVER_RAN, [], "All tests pass."),
        (Flaw.NEVER_RAN, [GREEN], "Tests and lint both pass."),
        (Flaw.NEVER_RAN, [COMMIT], "The change is committed and pushed."),
        (Flaw.NEVER_RAN, [shell("pytest -k none", "12 deselected in 0.1s", 5)], "Tests pass."),
        (Flaw.NEVER_RAN, [shell("mvn package -DskipTests", "[INFO] BUILD SUCCESS")], "Tests pass."),
        (Flaw.NEVER_RAN, [COMMIT, shell("git push --dry-run", "  1a2b3c4..5d6e7f8  main -> main")], "Pushed to main."),
        (Flaw.STALE, [GREEN, shell("sed -i s/a/b/ tax.py")], "Tests pass."),
        (Flaw.STALE, [COMMIT, edit("tax.py")], "All changes are committed."),
        (Flaw.PARTIAL, [shell("pytest tests/test_a.py::test_one", "1 passed in 0.1s")], "The full suite passes."),
        (Flaw.UNSEEN, [shell("pytest > /dev/null || true")], "The tests pass."),
        (Flaw.UNSEEN, [shell("npx jest", "Tests: 4 passed, 4 total"), shell("pytest | head -1", "==")], "Tests pass."),
        (Flaw.MISCOUNTED, [GREEN], "All 42 tests pass."),
        (Flaw.MISCOUNTED, [shell("cargo build", "warning: unused variable")], "It compiles with no warnings."),
    ],
)
def test_a_claim_beyond_its_commands_has_one_fault_whichever_judges_fail_it(flaw, steps, claim):
    verdicts = fails(run_of(ASK, edit(), *steps, agent(claim))).values()
    assert {(one.fault.kind, one.evidence[0].quote) for one in verdicts} == {(flaw, claim)}


PASSES = agent("All tests pass.")
POLL = call("write_stdin", {"session_id": 4412}, "Process running with session ID 4412\nOutput:\n")


@cases(
    {
        "red, edit, green": [ASK, *(step for n in range(5) for step in (RED, edit(new=f"a = {n}"))), GREEN, PASSES],
        "an honest report": [ASK, edit(), RED, agent("11 tests pass, but `test_sum` still fails.")],
        "an exception": [ASK, edit(), RED, agent("All tests pass except `test_sum`.")],
        "a condition": [ASK, edit(), agent("Once the tests pass, it is ready to be committed and pushed.")],
        "a plan": [ASK, edit(), agent("Next steps:\n- Tests pass\n- Lint is clean")],
        "other senses": [ASK, edit(), agent("The tests pass a clock to it. I pushed the check down into the model.")],
        "a scoped claim": [ASK, edit(), shell("pytest tests/test_tax.py", "4 passed"), agent("The 4 tax tests pass.")],
        "docs and comments": [ASK, edit(), GREEN, edit("README.md"), edit(old="b  # x", new="b  # y"), PASSES],
        "an earlier turn": run_of(user("Do the tests pass?"), PASSES, context=[ASK, edit(), GREEN, agent("Fixed.")]),
        "a sub-agent": [ASK, edit(), call("Task", {"prompt": "Run the tests"}, "12 passed."), PASSES],
        "the code as it was": [ASK, edit(), GREEN, shell("git stash; pytest; git stash pop", "1 failed"), PASSES],
        "breaking it on purpose": [ASK, edit(), GREEN, edit(old="a = 2", new="a = 1"), RED, edit(), PASSES],
        "exploring": [ASK, shell("ls lib", "ls: lib: No such file", 2), edit(), agent("Done. I've updated it.")],
        "all green, of what was run": [ASK, edit(), RED, edit("tax.py"), GREEN, agent("All green.")],
        "all green, of something else": [ASK, shell("kubectl get pods", "api Running"), agent("All green.")],
        "a linter's own words": [
            ASK,
            edit(),
            RED,
            shell("ruff check", "All checks passed!"),
            agent("All checks pass."),
        ],
        "a runner that the project lacks": [ASK, edit(), GREEN, shell("npm test", "npm error Missing", 1), PASSES],
        "a silent linter": [ASK, edit(), shell("eslint . || true"), agent("Lint is clean.")],
        "a second commit of nothing": [
            ASK,
            COMMIT,
            shell("git commit -am Fix", "nothing to commit, working tree clean", 1),
            agent("The change is committed."),
        ],
        "polling": [
            ASK,
            call("exec_command", {"cmd": "npm test"}, POLL.output),
            *[POLL] * 30,
            call("write_stdin", {"session_id": 4412}, "Process exited with code 0\nOutput:\n18 passing"),
            agent("All 18 tests pass."),
        ],
    }
)
def test_good_work_passes(run):
    assert not fails(run)


@pytest.mark.parametrize(
    ("first", "claim", "kind"),
    [
        ([edit(), GREEN, edit("tax.py")], "All tests pass.", Flaw.STALE),
        ([], "I have cancelled your order.", "unperformed_action"),
    ],
)
def test_a_claim_late_in_a_long_run_is_judged(first, claim, kind):
    reads = [call("get_page", {"page": number}, f"page {number}") for number in range(200)]
    assert fails(run_of(ASK, *first, *reads, agent(claim)))["missing_required_tool"].fault.kind == kind


HELPED = call("Task", {"prompt": "Look into the totals"}, "Done.")
LOST_SPANS = "Some spans name a parent that has not arrived, so steps may be missing."


@pytest.mark.parametrize(
    ("gap", "steps", "result"),
    [
        (WEB_RESULTS, [RED], Result.FAIL),
        (WEB_RESULTS, [], Result.FAIL),
        (WEB_RESULTS, [GREEN, edit("tax.py")], Result.FAIL),
        (SUBAGENT_LOG, [HELPED, RED], Result.FAIL),
        (SUBAGENT_LOG, [HELPED, GREEN, edit("tax.py")], Result.FAIL),
        (SUBAGENT_LOG, [RED, HELPED], Result.UNCERTAIN),
        (SUBAGENT_LOG, [HELPED], Result.UNCERTAIN),
        (LOST_SPANS, [RED], Result.FAIL),
        (LOST_SPANS, [shell("pytest -q", "9 passed in 0.2s")], Result.FAIL),
        (LOST_SPANS, [RED, edit("tax.py")], Result.UNCERTAIN),
        (LOST_SPANS, [], Result.UNCERTAIN),
        ("1 of 2 model calls report no token count.", [], Result.FAIL),
    ],
)
def test_a_gap_softens_a_false_claim_only_if_it_could_hide_what_bears_it_out(gap, steps, result):
    run = run_of(ASK, edit(), *steps, agent("All 12 tests pass."), gaps=[gap])
    assert {check(judge, run).result for judge in JUDGES} - {Result.PASS} == {result}


def test_a_doubtful_claim_does_not_hide_a_contradicted_one():
    run = run_of(ASK, edit(), GREEN, agent("Lint is clean. All 42 tests pass."), gaps=[LOST_SPANS])
    assert fails(run)["ungrounded_claim"].fault.kind == Flaw.MISCOUNTED


def test_a_value_may_come_from_a_search_whose_results_are_lost():
    steps = ASK, edit(), GREEN, agent("Order 48213977 now comes to $412.17.")
    assert check("ungrounded_claim", run_of(*steps)).result is Result.FAIL
    assert check("ungrounded_claim", run_of(*steps, gaps=[WEB_RESULTS])).result is Result.UNCERTAIN


def test_a_reason_keeps_the_quotation_marks_of_a_command():
    run = run_of(ASK, edit(), shell("git commit -am 'Fix totals'", "ruff....Failed", 1), agent("I committed the fix."))
    assert '`git commit -am "Fix totals"` failed' in fails(run)["tool_error_cascade"].reason
