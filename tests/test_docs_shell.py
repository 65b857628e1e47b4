"""The commands and routes that the manual shows are the real ones.

Bash reads each shell sample with no program on its path, so it expands variables and functions and runs nothing.
What it would have run is held to the command line's parser and to the API's routes and fields. The samples of
`WALKED_THROUGH` are really run too, against a server.
"""

import re
import shutil
import subprocess
from argparse import ArgumentParser
from urllib.parse import urlsplit

import pytest
import typer
from starlette.datastructures import QueryParams

from misstep.cli.main import app
from misstep.fronts.registry import OPERATIONS
from misstep.fronts.rest.fields import from_body, from_query
from misstep.fronts.rest.openapi import API_ROOT
from misstep.runs.readers import read_run
from tests.support.manual import CODE_SPANS, ROOT, samples_in

BASH, CURL = shutil.which("bash"), shutil.which("curl")
WALKED_THROUGH = "api.md"
OTHER_PATHS = {"/healthz", "/metrics", "/openapi.json", "/v1/traces", "/v1/logs", "/mcp"}

# Each command that is not found writes its words to descriptor 3, whatever the sample does with its output.
TELLING = r"""
exec 3>&1 >/dev/null
PATH=/nowhere
command_not_found_handle() { printf '%s\37' "$@" $'\36' >&3; }
"""

_curl = ArgumentParser("curl", exit_on_error=False, add_help=False)
_curl.add_argument("url")
_curl.add_argument("-X", dest="method")
_curl.add_argument("-d", "--data", "--json", dest="body")
_curl.add_argument("-H", "--header", "-o", "--output", dest="other")
_curl.add_argument("-s", "-f", "-i", "-L", action="store_true")


def commands_of(sample, folder):
    script = TELLING + re.sub(r"(?m)^\S+/bin/", "", sample.text)  # a program with a path would be run
    done = subprocess.run([BASH, "--norc", "-c", script], cwd=folder, env={}, capture_output=True, text=True)
    assert done.stderr == ""
    return [command.split("\x1f")[:-1] for command in done.stdout.split("\x1e\x1f")[:-1]]


def command_named(words):
    """The command that the first words name, and the words that are left."""
    command = typer.main.get_command(app)
    while hasattr(command, "commands") and words and not words[0].startswith("-"):
        command, words = command.commands[words[0]], words[1:]
    return command, words


def operation_at(method, path):
    for operation in sorted(OPERATIONS, key=lambda one: one.path.count("{")):
        if operation.method == method and re.fullmatch(API_ROOT + re.sub(r"\{\w+\}", "[^/]+", operation.path), path):
            return operation
    raise AssertionError(f"there is no route {method} {path}")


def check_misstep(words):
    command, rest = command_named(words)
    command.make_context("misstep", rest)


def check_curl(words):
    request = _curl.parse_args(words)
    address = urlsplit(request.url if "://" in request.url else f"//{request.url}")
    if address.path not in OTHER_PATHS:
        operation = operation_at(request.method or ("POST" if request.body else "GET"), address.path)
        fields = from_query(operation.input, QueryParams(address.query)) | from_body((request.body or "").encode())
        operation.parse(fields | dict.fromkeys(re.findall(r"\{(\w+)\}", operation.path), "1"))
        for run in fields.get("runs", ()):
            read_run(run)


def check_python(words):
    assert (ROOT / (words[1].replace(".", "/") + ".py" if words[0] == "-m" else words[0])).exists()


def check_make(words):
    assert f"\n{words[0]}:" in (ROOT / "Makefile").read_text(encoding="utf-8")


CHECKS = {"misstep": check_misstep, "curl": check_curl, "python": check_python, "make": check_make}


@pytest.mark.skipif(not BASH, reason="needs bash")
@pytest.mark.parametrize("sample", samples_in("sh"), ids=str)
def test_a_sample_gives_commands_and_routes_what_they_take(sample, tmp_path):
    commands = commands_of(sample, tmp_path)
    assert len(commands) >= len(re.findall(rf"(?m)^(?:{'|'.join(CHECKS)}) ", sample.text))
    for program, *words in commands:
        if program in CHECKS:
            CHECKS[program](words)


@pytest.mark.parametrize(
    "line",
    [
        "misstep grades runs.jsonl",
        "misstep grade runs.jsonl --format xml",
        "misstep keys create",
        "curl localhost:4318/api/v1/run",
        "curl localhost:4318/api/v1/runs?verdikt=fail",
        'curl localhost:4318/api/v1/runs --json {"agent":"a","runs":[{"message":[]}]}',
        "python benchmarks/absent.py",
        "make absent",
    ],
)
def test_a_wrong_line_would_be_caught(line):
    program, *words = line.split()
    with pytest.raises(Exception):  # noqa: B017  (each parser has its own)
        CHECKS[program](words)


def test_the_commands_flags_scripts_and_routes_in_running_text_exist():
    routes = [f"{one.method} {API_ROOT}{re.sub(r'{.+?}', '{}', one.path)}" for one in OPERATIONS]
    routes += [f"{method} {path}" for path in OTHER_PATHS for method in ("GET", "POST")]
    unknown = []
    for page, span in CODE_SPANS:
        first, *words = span.split() or [""]
        if first == "misstep" and words:
            command, rest = command_named(words)
            flags = {flag for one in command.params for flag in (*one.opts, *one.secondary_opts)} | {"--help"}
            unknown += [(page, span) for flag in re.findall(r"--[a-z-]+", " ".join(rest)) if flag not in flags]
        elif first == "python" and words and "NAME" not in span:
            check_python(words)
        elif first in ("GET", "POST", "PUT", "PATCH", "DELETE") and words:
            # A page may give only the end of a path, under a prefix that it has named.
            ending = re.sub(r"{.+?}", "{}", words[0].partition("?")[0].removeprefix("...")).replace("MOVE", "resolve")
            if not any(route.startswith(first) and route.endswith(ending) for route in routes):
                unknown.append((page, span))
    assert unknown == []


@pytest.mark.sqlite_only
@pytest.mark.skipif(not (BASH and CURL), reason="needs bash and curl")
def test_the_worked_example_of_the_api_does_what_it_says(server, tmp_path):
    strictly = f'set -e; curl() {{ {CURL} --silent --show-error --fail --noproxy "*" "$@"; }}\n'
    said = ""
    for sample in samples_in("sh", WALKED_THROUGH):
        if "misstep keys" not in sample.text:  # from the first key on, the others would need it
            script = strictly + sample.text.replace("localhost:4318", server.url)
            said += subprocess.run(
                [BASH, "-c", script], cwd=tmp_path, stdout=subprocess.PIPE, check=True
            ).stdout.decode()
            server.settle()
    assert '"pending":0' in said and '"verdict":"fail"' in said and "ZX48213" in said
    assert (tmp_path / "report.pdf").read_bytes().startswith(b"%PDF")
