from concurrent.futures import ThreadPoolExecutor, wait

import pytest
from starlette.testclient import TestClient

from misstep.app.http import build_application
from misstep.demo.showing import Curtain


@pytest.mark.sqlite_only
def test_until_the_story_is_told_pages_say_so_and_programs_wait(installation):
    curtain = Curtain()
    curtain.days_played = 8
    visitor = TestClient(curtain.around(build_application(installation)), "http://127.0.0.1", client=("127.0.0.1", 1))
    with ThreadPoolExecutor() as pool:
        held = [pool.submit(visitor.get, "/api/v1/status"), pool.submit(visitor.post, "/v1/traces", json={})]
        try:
            assert "on day 9 of 14" in visitor.get("/").text
            assert not wait(held, timeout=0.2).done
        finally:
            curtain.is_up = True
    assert held[0].result().status_code == 200
    assert "still at work" not in visitor.get("/").text
