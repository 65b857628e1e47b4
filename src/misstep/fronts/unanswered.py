"""What a command says when the server in MISSTEP_URL does not do as it was asked."""

import httpx2

from misstep.wire.errors import Unavailable

_FROM_A_PROXY = (httpx2.codes.BAD_GATEWAY, httpx2.codes.SERVICE_UNAVAILABLE, httpx2.codes.GATEWAY_TIMEOUT)


def unreachable(url: str, error: httpx2.HTTPError) -> Unavailable:
    cause = str(error) or type(error).__name__
    if "CERTIFICATE_VERIFY_FAILED" in cause:
        advice = "If a private authority signed its certificate, name that authority's file in SSL_CERT_FILE."
    else:
        advice = "Start `misstep serve` there, or unset MISSTEP_URL to use this machine's data folder."
    return Unavailable(f"Cannot reach {url} ({cause}). {advice}")


def refusal(url: str, response: httpx2.Response) -> str:
    try:
        return str(response.json()["detail"])
    except (ValueError, KeyError, TypeError):
        is_behind_proxy = response.status_code in _FROM_A_PROXY
        question = "Is Misstep running behind that proxy?" if is_behind_proxy else "Is it a Misstep server?"
        return f"{url} answered {response.status_code} {response.reason_phrase}. {question}"
