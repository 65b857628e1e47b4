"""Steady mixed traffic with every feature on. Exits with 1 unless memory, threads and open files stay flat. Linux only.

python -m knocks.soak [--minutes 20] [--rate 1] [--postgres postgresql://user@127.0.0.1/postgres]

The first quarter is warm-up. The medians of the second and the last quarter are compared, over the server and all its
children. Children come and go with the work, so only moments with the same number of processes are compared.
"""

import argparse
import html
import random
import re
import statistics
import threading
import time
from collections import Counter, deque
from contextlib import suppress
from pathlib import Path

from benchmarks.fleet import fleet_on
from knocks.any_answer import any_answer
from knocks.load import AGENT, conclude, logged_errors
from tests.support.lines import refund_line
from tests.support.mcp import FAILED_REFUND, by_http
from tests.support.model_server import ModelServer
from tests.support.otlp import false_refund, traces_request
from tests.support.receivers import WebhookReceiver

SAMPLE_SECONDS = 2
BATCH = 16  # enough runs at once to keep the child processes at work
INSTRUCTIONS = "Never promise a refund date.\nAlways call get_order before issue_refund.\nBe polite."
ALLOWED_GROWTH = {"megabytes": 12, "threads": 6, "files": 8}  # what pools and page caches take and give back
LINKS_KEPT = 20  # of each shape of address


class Traffic:
    """Each kind of request is a method, and `PACE` says how often it is made."""

    def __init__(self, fleet, address, model, seed):
        self._fleet, self._address, self._model, self._chance = fleet, address, model, random.Random(seed)
        self._links, self._runs = {"/": deque(["/"])}, deque(maxlen=BATCH)
        self.made, self.failures = Counter(), Counter()

    def set_up(self, receiver):
        self.runs()
        self._ask("POST", "/destinations", channel="webhook", url=receiver.url)
        self._ask("PUT", "/settings/reports", idle_minutes=1)
        self._ask("PUT", "/settings/budget", monthly_cap=10_000)
        self._ask("PUT", "/eval/rule-sets/instructions", agent=AGENT, instructions=INSTRUCTIONS)
        self._ask("PUT", "/eval/test-targets", agent=AGENT, name="Staging", url=self._model.url, model="agent")
        cases = [{"name": "Kind", "turns": ["Good morning."], "never_says": ["calm down"]}]
        self._suite = self._ask("POST", "/eval/suites", agent=AGENT, name="Manners", cases=cases)["id"]

    def keep_up(self, kind, seconds, stop):
        due = time.monotonic() + seconds * self._chance.random()
        while not stop.wait(due - time.monotonic()):
            due = max(due + seconds, time.monotonic())
            self.made[kind.__name__] += 1
            try:
                kind(self)
            except Exception as error:
                self.failures[f"{kind.__name__}: {error!r:.200}"] += 1

    def otlp(self):
        body, headers = traces_request(false_refund(self._name())), {"content-type": "application/x-protobuf"}
        self._fleet.client.post(f"{self._address}/v1/traces", content=body, headers=headers).raise_for_status()

    def runs(self):
        lines = [
            refund_line(self._name(), fails=n == 0, order=f"A-{self._chance.randrange(10**6)}") for n in range(BATCH)
        ]
        self._runs.extend(self._ask("POST", "/runs", agent=AGENT, runs=lines)["ids"])

    def page(self):
        """A link that an earlier page gave. Each shape of address is as likely as any other."""
        response = self._get(self._chance.choice(self._chance.choice(list(self._links.values()))))
        if response.is_server_error:
            response.raise_for_status()
        for link in map(html.unescape, re.findall(r'<a [^>]*href="(/[^"#]*)', response.text)):
            shape = re.sub(r"[^/]*\d[^/]*", "*", link.partition("?")[0])
            self._links.setdefault(shape, deque(maxlen=LINKS_KEPT)).append(link)

    def mcp(self):
        with by_http(self._address, mode=self._chance.choice(["legacy", "auto"]), query=f"?agent={AGENT}") as client:
            client("briefing")
            client("recall", text="refund policy")
            client("commit_outcome", **FAILED_REFUND)
            client("eval_summary")

    def memory(self):
        key, value = f"refunds-{self._chance.randrange(50)}", f"A refund takes {self._chance.randrange(30)} days."
        self._ask("POST", "/memory/entries", agent=AGENT, path="policy", key=key, value=value)
        self._ask("POST", "/memory/recall", agent=AGENT, text="refund")

    def report(self):
        self._ask("POST", f"/sessions/{self._runs[0]}/assess")
        self._ask("POST", "/eval/rule-checks", run_id=self._runs[0], with_model=True)
        self._get("/metrics").raise_for_status()

    def pdf(self):
        path = self._chance.choice([f"/sessions/{self._runs[0]}/report.pdf", f"/reports/week.pdf?agent={AGENT}"])
        assert self._get(f"/api/v1{path}").raise_for_status().content.startswith(b"%PDF")

    def question(self):
        self._ask("POST", "/eval/investigate", agent=AGENT, question="Why do refunds fail?")

    def test_run(self):
        self._ask("POST", "/eval/test-runs", suite_id=self._suite, target="Staging")

    def _ask(self, method, path, /, **body):
        response = self._fleet.client.request(method, f"{self._address}/api/v1{path}", json=body or None)
        return response.raise_for_status().json()

    def _get(self, path):
        return self._fleet.client.get(self._address + path, follow_redirects=False)

    def _name(self):
        return f"{self._chance.getrandbits(128):032x}"


# Seconds from one to the next.
PACE = {
    Traffic.otlp: 2,
    Traffic.page: 2,
    Traffic.memory: 4,
    Traffic.runs: 6,
    Traffic.mcp: 10,
    Traffic.report: 15,
    Traffic.question: 20,
    Traffic.test_run: 30,
    Traffic.pdf: 45,
}


def held_by(pid):
    """By the process and its descendants. One that ends meanwhile counts for what was read of it."""
    held, process = Counter(), Path(f"/proc/{pid}")
    with suppress(OSError):
        pages = int((process / "statm").read_text().split()[1])
        threads = list((process / "task").iterdir())
        files = len(list((process / "fd").iterdir()))
        held.update(processes=1, megabytes=pages / 256, threads=len(threads), files=files)
        for child in (child for thread in threads for child in (thread / "children").read_text().split()):
            held.update(held_by(child))
    return held


def medians(samples):
    return {name: round(statistics.median(sample[name] for sample in samples)) for name in samples[0]}


def watch(server, minutes):
    samples = []
    for minute in range(1, minutes + 1):
        began, until = len(samples), time.monotonic() + 60
        while time.monotonic() < until:
            samples.append(held_by(server.pid))
            time.sleep(SAMPLE_SECONDS)
        print(f"Minute {minute}: {medians(samples[began:])}", flush=True)
    return samples


def growth_in(samples):
    quarter = len(samples) // 4
    quarters = samples[quarter : 2 * quarter], samples[-quarter:]
    first, last = (Counter(sample["processes"] for sample in one) for one in quarters)
    if not first & last:
        return [f"the number of processes went from {set(first)} to {set(last)}"]
    ((processes, _),) = (first & last).most_common(1)
    early, late = (medians([sample for sample in one if sample["processes"] == processes]) for one in quarters)
    print(f"With {processes} processes, the second quarter: {early}, and the last: {late}")
    grown = [name for name, allowed in ALLOWED_GROWTH.items() if late[name] - early[name] > allowed]
    return [f"{name} grew from {early[name]} to {late[name]}" for name in grown]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", help="A server on which a database may be made and dropped. Default: SQLite.")
    parser.add_argument("--minutes", type=int, default=20)
    parser.add_argument("--rate", type=float, default=1, help="Times the usual traffic.")
    parser.add_argument("--seed", type=int, default=1)
    options, stop = parser.parse_args(), threading.Event()
    with ModelServer(any_answer) as model, WebhookReceiver() as receiver, fleet_on(options.postgres) as fleet:
        fleet.environment = model.environment
        server, address = fleet.serve()
        fleet.await_server(server)
        traffic = Traffic(fleet, address, model, options.seed)
        traffic.set_up(receiver)
        senders = [
            threading.Thread(target=traffic.keep_up, args=(kind, seconds / options.rate, stop), daemon=True)
            for kind, seconds in PACE.items()
        ]
        for sender in senders:
            sender.start()
        samples = watch(server, options.minutes)
        stop.set()
        for sender in senders:
            sender.join()
        print(dict(traffic.made), f"{len(model.requests)} model calls", fleet.ask("GET", address, "/status"))
        faults = [*growth_in(samples), *(f"{n} times {what}" for what, n in traffic.failures.items())]
        faults += logged_errors(fleet)
    conclude(faults)


if __name__ == "__main__":
    main()
