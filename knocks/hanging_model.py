"""A model that never answers. Exits with 1 if it holds up anything but the work that needs it.

python -m knocks.hanging_model [--postgres postgresql://user@127.0.0.1/postgres]
"""

import argparse
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait

import httpx2

from benchmarks.fleet import fleet_on
from knocks.load import AGENT, comes_true, conclude, logged_errors
from tests.support.lines import refund_line
from tests.support.model_server import ModelServer, Reply

JUDGE = {"name": "polite", "description": "The agent is rude.", "share": 1, "continuous": True}
HANGS = {"says nothing": Reply(delay=900), "stops mid-answer": Reply("{}", pause=(-8, threading.Event()))}
SHORT_TIMEOUT_SECONDS = 2
PATIENCE_SECONDS = 60
CROWD = 48  # requests that wait for the model at once: more than a server has threads for requests
PROMPT_STOP_SECONDS = 8  # under the 10 that either requests or background work may take


class Trial:
    def __init__(self, fleet, model):
        self._fleet, self._model = fleet, model
        self._server, self._address = fleet.serve()
        fleet.await_server(self._server)
        self._send("first")
        for judge in self._ask("GET", f"/eval/judges?agent={AGENT}")["items"]:
            self._ask("PATCH", f"/eval/judges/{judge['id']}", share=0)
        comes_true(lambda: not self._ask("GET", "/status")["pending"], PATIENCE_SECONDS)
        self._ask("POST", "/eval/judges", agent=AGENT, **JUDGE)

    def timeouts_end_it(self):
        self._allow(SHORT_TIMEOUT_SECONDS)
        for name, reply in HANGS.items():
            self._model.script, (run_id,) = [reply], self._send(name)
            comes_true(lambda run_id=run_id: self._errors_of(run_id), PATIENCE_SECONDS)
            print(f"A model that {name}: {self._errors_of(run_id)}")
            if not any("in time" in reason for reason in self._errors_of(run_id)):
                yield f"no verdict says that a model that {name} took too long"
        if not comes_true(lambda: not self._fleet.count("spend_reservations"), PATIENCE_SECONDS):
            yield "a reservation outlived its timeout"

    def the_rest_goes_on(self):
        self._allow(900)
        self._model.script, asked = [HANGS["says nothing"]], len(self._model.requests)
        ids = self._send(*map(str, range(CROWD)))
        comes_true(lambda: len(self._model.requests) > asked, PATIENCE_SECONDS)
        with ThreadPoolExecutor(CROWD) as pool:
            crowd = [pool.submit(self._grade, run_id) for run_id in ids]
            wait(crowd, timeout=15)
            try:
                yield from self._pages_and_checks()
            except httpx2.TimeoutException:
                yield "nothing is answered while requests wait for the model"
            yield from self._stop()
        answers = Counter(one.result() for one in crowd)
        print(f"The requests that waited for the model got {dict(answers)}.")
        yield from (f"a request got {status}" for status in answers if status not in (429, 503))

    def _pages_and_checks(self):
        for path in ("/healthz", f"/overview?agent={AGENT}", f"/runs?agent={AGENT}"):
            self._fleet.client.get(self._address + path, timeout=20).raise_for_status()
        self._send("meanwhile")
        if not comes_true(lambda: self._fleet.count("graded_runs") == self._fleet.count("runs"), PATIENCE_SECONDS):
            yield "checks stopped grading"

    def _stop(self):
        began, errors = time.monotonic(), self._fleet.count("verdicts WHERE result = 'error'")
        self._server.terminate()
        code, seconds = self._server.wait(60), time.monotonic() - began
        print(f"The server stopped in {seconds:.1f} s.")
        if code or seconds > PROMPT_STOP_SECONDS:
            yield f"the stop took {seconds:.0f} s, with exit code {code}"
        for rows in ("spend_reservations", "tasks WHERE claimed_by IS NOT NULL"):
            if left := self._fleet.count(rows):
                yield f"the stop left {left} of {rows}"
        if self._fleet.count("verdicts WHERE result = 'error'") > errors:
            yield "the stop was recorded as the model's error"

    def _grade(self, run_id):
        try:
            url = f"{self._address}/api/v1/runs/{run_id}/grade"
            return self._fleet.client.post(url, json={"judge": JUDGE["name"]}, timeout=300).status_code
        except httpx2.TransportError:
            return "no answer"

    def _errors_of(self, run_id):
        return [one["reason"] for one in self._ask("GET", f"/runs/{run_id}")["verdicts"] if one["verdict"] == "error"]

    def _allow(self, seconds):
        model = self._model
        self._ask("PUT", "/settings/model", model=model.choice.name, base_url=model.url, timeout_seconds=seconds)

    def _send(self, *names):
        return self._ask("POST", "/runs", agent=AGENT, runs=[refund_line(name, fails=False) for name in names])["ids"]

    def _ask(self, method, path, **body):
        return self._fleet.ask(method, self._address, path, **body)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", help="A server on which a database may be made and dropped. Default: SQLite.")
    options = parser.parse_args()
    with ModelServer() as model, fleet_on(options.postgres) as fleet:
        trial = Trial(fleet, model)
        faults = [*trial.timeouts_end_it(), *trial.the_rest_goes_on(), *logged_errors(fleet)]
    conclude(faults)


if __name__ == "__main__":
    main()
