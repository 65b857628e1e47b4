import httpx2
import pytest

from misstep.fronts.unanswered import refusal, unreachable

URL = "https://example.test/misstep"


@pytest.mark.parametrize(
    ("error", "advice"),
    [
        (httpx2.ConnectError("[SSL: CERTIFICATE_VERIFY_FAILED] self-signed certificate"), "SSL_CERT_FILE"),
        (httpx2.ConnectTimeout(""), "(ConnectTimeout). Start `misstep serve`"),
    ],
)
def test_the_advice_fits_why_the_server_was_not_reached(error, advice):
    assert advice in str(unreachable(URL, error))


@pytest.mark.parametrize(
    ("response", "ending"),
    [
        (httpx2.Response(503, json={"detail": "The database is busy."}), "The database is busy."),
        (httpx2.Response(502, text="<html>"), "Is Misstep running behind that proxy?"),
        (httpx2.Response(404, text="<html>"), "Is it a Misstep server?"),
    ],
)
def test_a_proxys_answer_is_told_from_missteps(response, ending):
    assert refusal(URL, response).endswith(ending)
