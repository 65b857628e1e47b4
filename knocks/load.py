"""Clients that send until they are acknowledged, and the reckoning afterwards. Not a knock itself."""

import re
import sys
import threading
import time
from collections import Counter
from http import HTTPStatus

import httpx2
from google.rpc.status_pb2 import Status

from benchmarks.audit import audit
from tests.support.lines import refund_line
from tests.support.otlp import false_refund, traces_request

AGENT = "support"
BATCH = 5
PAUSE_SECONDS = 0.6  # between two requests of one client, or two tries
DRAIN_SECONDS = 180
PROTOBUF = "application/x-protobuf"

_OWN_ERROR = re.compile(r"^(?:\S+ (?:error|critical) +(?! |dbos:)|Traceback).*(?:\n .*)*", re.MULTILINE)


class Load:
    """One client each for runs, OTLP traces and memory entries. They send while the `with` block lasts."""

    def __init__(self, fleet, address, receiver):
        self._fleet, self._address, self._receiver = fleet, address, receiver
        self._ending, self._give_up_at = threading.Event(), float("inf")
        self._clients = [
            threading.Thread(target=self._keep_sending, args=(send,), daemon=True)
            for send in (self._runs, self._trace, self._entry)
        ]
        self.runs, self.traces, self.entries = [], [], []  # what was acknowledged
        self.refusals, self.wrong_answers, self.unanswered = Counter(), Counter(), 0

    def __enter__(self):
        self._fleet.ask("POST", self._address, "/destinations", channel="webhook", url=self._receiver.url)
        for client in self._clients:
            client.start()
        return self

    def __exit__(self, failure, *_details):
        """A request in hand is still tried until it is acknowledged."""
        self._give_up_at = time.monotonic() + (0 if failure else DRAIN_SECONDS)
        self._ending.set()
        for client in self._clients:
            client.join()

    def faults(self):
        """Waits for the backlog to drain."""
        left = drain(self._fleet, self._address)
        status = self._fleet.ask("GET", self._address, "/status")
        acknowledged, failing = self.runs + self.traces, len(self.runs) // BATCH + len(self.traces)
        # Depending on the run that it was drafted from, the incident's fix is replayed, and that stores runs too.
        replayed, live = self._fleet.count("runs WHERE traffic != 'live'"), "WHERE traffic = 'live'"
        counts = audit(self._fleet, acknowledged=acknowledged, failing=failing, agents=1, receiver=self._receiver) | {
            "tasks never done": left,
            "runs not graded": len(acknowledged) - self._fleet.count(f"graded_runs {live}"),
            "runs doubled": self._fleet.count(f"(SELECT 1 FROM runs {live} GROUP BY source_id HAVING count(*) > 1) d"),
            "runs miscounted": status["runs"] - len(acknowledged) - replayed,
            "spans miscounted": status["spans"] - len(self.traces) * len(false_refund()),
            "entries lost": len(set(self.entries) - set(self._fleet.column("SELECT key FROM memory_entries"))),
        }
        print(f"Acknowledged: {len(self.runs)} runs, {len(self.traces)} traces, {len(self.entries)} entries.")
        print(
            f"{self.unanswered} requests met no server.",
            *(f"{n} x {said}" for said, n in self.refusals.items()),
            sep="\n",
        )
        return [f"{count} x {what}" for what, count in (counts | self.wrong_answers).items() if count]

    def _keep_sending(self, send):
        number = 0
        while not self._ending.wait(PAUSE_SECONDS):
            number += 1
            send(number)

    def _runs(self, number):
        lines = [refund_line(f"{number}-{place}", fails=place == 0) for place in range(BATCH)]
        if answer := self._insist("/api/v1/runs", json={"agent": AGENT, "runs": lines}):
            self.runs += answer.json()["ids"]

    def _trace(self, number):
        trace = f"{number:032x}"
        if self._insist("/v1/traces", content=traces_request(false_refund(trace)), headers={"content-type": PROTOBUF}):
            self.traces.append(trace)

    def _entry(self, number):
        entry = {"agent": AGENT, "path": "policy", "key": f"rule-{number}", "value": f"Rule {number} holds."}
        if self._insist("/api/v1/memory/entries", json=entry):
            self.entries.append(entry["key"])

    def _insist(self, path, **request):
        while time.monotonic() < self._give_up_at:
            try:
                response = self._fleet.client.post(self._address + path, **request)
                if response.is_success:
                    return response
                self._note_refusal(path, response)
            except httpx2.TransportError:
                self.unanswered += 1
            time.sleep(PAUSE_SECONDS)
        self.wrong_answers[f"{path} was never acknowledged"] += 1
        return None

    def _note_refusal(self, path, response):
        """The one right refusal is a 503 with Retry-After: a `Status` for OTLP, and a problem document otherwise."""
        media = response.headers.get("content-type")
        if path == "/v1/traces":
            said = Status.FromString(response.content).message if media == PROTOBUF else None
        else:
            said = response.json()["detail"] if media == "application/problem+json" else None
        if said and response.status_code == HTTPStatus.SERVICE_UNAVAILABLE and "retry-after" in response.headers:
            self.refusals[said] += 1
        else:
            self.wrong_answers[f"{path} answered {response.status_code}: {said or response.text:.200}"] += 1


def comes_true(condition, seconds):
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.25)
    return True


def drain(fleet, address):
    """Returns how many tasks are still pending when the time is up."""
    began = time.monotonic()
    comes_true(lambda: not fleet.ask("GET", address, "/status")["pending"], DRAIN_SECONDS)
    print(f"The backlog was waited for {time.monotonic() - began:.0f} s.")
    return fleet.ask("GET", address, "/status")["pending"]


def logged_errors(fleet):
    """A fault of the machine is worth a warning. An error of Misstep's own means that it was taken for a bug."""
    logs = [fleet.log_of(process) for process in fleet.started]
    entries = (entry for log in logs for entry in _OWN_ERROR.findall(log))
    return list({entry.partition(" ")[2]: entry for entry in entries}.values())


def conclude(faults):
    print(*(f"FAULT: {fault}" for fault in faults), sep="\n") if faults else print("No fault.")
    sys.exit(bool(faults))
