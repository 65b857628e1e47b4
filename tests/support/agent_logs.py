"""Coding agents' logs, written record by record as their clients write them."""

import json
import os
from datetime import UTC, datetime, timedelta

from misstep.runs.files import Problem, Skipped, read_files
from misstep.runs.model import Run

START = datetime(2026, 3, 2, 9, tzinfo=UTC)


class _Log:
    def __init__(self, session, start):
        self.session, self.now, self.records = session, start, []

    def tick(self):
        self.now += timedelta(seconds=1)
        return self.now.isoformat()

    def text(self):
        return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in self.records)

    def write(self, path):
        """The file is dated as its last record is."""
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(self.text(), encoding="utf-8")
        os.utime(path, (self.now.timestamp(),) * 2)
        return path


class ClaudeLog(_Log):
    def __init__(self, session="s1", *, agent=None, start=START):
        super().__init__(session, start)
        self.agent, self.last_call = agent, None

    def add(self, kind, **fields):
        uuid = f"{self.agent or self.session}-{len(self.records) + 1}"
        parent = self.records[-1].get("uuid") if self.records else None
        shared = {"parentUuid": parent, "isSidechain": bool(self.agent), "sessionId": self.session, "uuid": uuid}
        setting = {"cwd": "/home/dev/shop", "gitBranch": "main", "version": "2.1.40", "timestamp": self.tick()}
        self.records.append({**shared, **setting, "agentId": self.agent, "type": kind, **fields})
        return self

    def user(self, content, **fields):
        return self.add("user", message={"role": "user", "content": content}, **fields)

    def assistant(self, *parts, id=None, model="claude-test"):
        usage = {"input_tokens": 10, "cache_read_input_tokens": 90, "output_tokens": 5}
        message = {"id": id or f"msg-{len(self.records)}", "role": "assistant", "model": model, "usage": usage}
        return self.add("assistant", message={**message, "content": list(parts)})

    def say(self, text, **options):
        return self.assistant({"type": "text", "text": text}, **options)

    def call(self, name, id=None, **arguments):
        self.last_call = f"toolu-{self.agent or self.session}-{len(self.records)}"
        return self.assistant({"type": "tool_use", "id": self.last_call, "name": name, "input": arguments}, id=id)

    def result(self, content, *, error=False, **details):
        block = {"type": "tool_result", "tool_use_id": self.last_call, "content": content, "is_error": error}
        return self.user([block], toolUseResult=f"Error: {content}" if error else details)

    def bash(self, command, output, code=0):
        return self.call("Bash", command=command).result(
            f"Exit code {code}\n{output}" if code else output, error=code > 0
        )


class CodexLog(_Log):
    def __init__(self, session="t1", *, start=START, **header):
        super().__init__(session, start)
        self.last_call = None
        setting = {"cwd": "C:\\work\\shop", "cli_version": "0.130.0", "git": {"branch": "main"}}
        self.add("session_meta", id=session, **setting, **header).add("turn_context", model="gpt-test")

    def add(self, kind, **payload):
        self.records.append({"timestamp": self.tick(), "type": kind, "payload": payload})
        return self

    def message(self, role, *texts):
        content = [{"type": "output_text" if role == "assistant" else "input_text", "text": text} for text in texts]
        return self.add("response_item", type="message", role=role, content=content)

    def user(self, text):
        return self.message("user", text).add("event_msg", type="user_message", message=text)

    def say(self, text):
        return self.add("event_msg", type="agent_message", message=text).message("assistant", text)

    def call(self, name, **arguments):
        self.last_call = f"call-{len(self.records)}"
        fields = {"name": name, "arguments": json.dumps(arguments), "call_id": self.last_call}
        return self.add("response_item", type="function_call", **fields)

    def result(self, output):
        return self.add("response_item", type="function_call_output", call_id=self.last_call, output=output)

    def chunk(self, output, *, code=None, process=7):
        state = f"running with session ID {process}" if code is None else f"exited with code {code}"
        return self.result(f"Chunk ID: 1f\nWall time: 1.0 seconds\nProcess {state}\nOutput:\n{output}")

    def bash(self, command, output, code=0):
        return self.call("exec_command", cmd=command).chunk(output, code=code)


def read(*paths, **options):
    """The runs, and how much was skipped for each reason. There must be no problem."""
    items = list(read_files([str(path) for path in paths], **options))
    assert [item for item in items if isinstance(item, Problem)] == []
    skipped = {}
    for item in items:
        if isinstance(item, Skipped):
            skipped[item.why.name.lower()] = skipped.get(item.why.name.lower(), 0) + item.count
    return [item for item in items if isinstance(item, Run)], skipped


def calls(run):
    return [step for step in run.steps if step.is_call]
