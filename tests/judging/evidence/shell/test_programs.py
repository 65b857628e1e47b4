import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from misstep.judging.evidence.shell.programs import read_script


@pytest.mark.parametrize(
    ("command", "goals", "scope"),
    [
        ("CI=1 timeout 60 uv run --with rich python3.12 -m pytest -n 4 tests/", ["tests"], []),
        ("docker compose run --rm api sh -c 'cd x && go test -run TestA ./...'", ["tests"], ["-run", "TestA"]),
        ("pnpm --filter web run test:unit", ["tests"], ["unit"]),
        ("./gradlew clean build -x test", ["build"], []),
        ("cargo +nightly fmt --check && cargo clippy", ["format", "lint"], []),
        ("git -C repo commit -m 'make test; git push'", ["commit"], None),
        ("cat > notes <<'EOF'\npytest\nEOF", [], []),
        ("npm install jest; pytest --version; grep -r pytest .", [], []),
    ],
)
def test_a_command_line_gives_its_goals_and_scope(command, goals, scope):
    purposes = [purpose for _, purpose in read_script(command)]
    assert [goal for one in purposes for goal in one.goals] == goals
    assert scope is None or [part for one in purposes for part in one.scope] == scope


PIECES = [
    "bash",
    "-c",
    "uv run",
    "docker run",
    "npm",
    "test",
    "python",
    "-m",
    "./a.sh",
    "A=1",
    "<<E",
    *"'\"|&;()>\\\n-",
]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=10))
def test_any_line_is_read_into_programs_with_words(pieces):
    assert all(invocation.words for invocation, _ in read_script(" ".join(pieces)))
