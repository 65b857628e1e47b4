"""Failures that a protocol or a program reports in a form of its own, with no word that reads as one elsewhere."""

import re
from typing import Any

from misstep.infra.lazy import lazy_pattern

_OPENING = 8_000  # characters in which a fault must begin; a signed SOAP header takes thousands
_LONGEST = 2_000  # characters of a report that are given as proof

_XML_TAG = lazy_pattern(r"<(/?)(?:[\w.-]{1,40}:)?([\w.-]{1,80})")
_SEVERE = ("error", "fatal")
_SEVERE_IN_XML = lazy_pattern(r"<severity value=[\"'](?:error|fatal)[\"']")
_COLOUR = r"(?:\x1b\[[\d;]{0,12}m){0,4}"
# A cell of a drawn table has a bar at its right too.
_BARRED_ERROR = lazy_pattern(rf"^{_COLOUR}│{_COLOUR} {_COLOUR}(Error: [^│\n]*)$", re.M)
_PROXY_NOTICE = lazy_pattern(
    r"(?:(?:upstream|backend|origin|proxy|gateway)(?: (?:request|response|server|service|connect(?:ion)?|read))?"
    r"|request|connect(?:ion)?|socket|stream|read)[ _-](?:idle )?time[ -]?out(?: (?:error|after \d[\w. ]{0,20}))?[.!]?"
    r"|no healthy upstream|upstream connect error\b.*",
    re.I,
)


def xml_fault(text: str) -> str | None:
    """The fault, if the document is a SOAP fault or a FHIR outcome with an error, and does not merely hold one."""
    if not text.startswith("<"):
        return None
    tags = [tag for tag in _XML_TAG.finditer(text, 0, _OPENING) if not tag[1]]
    names = [tag[2] for tag in tags]
    if names[:1] == ["OperationOutcome"]:
        return text[:_LONGEST] if _SEVERE_IN_XML.search(text, 0, _OPENING) else None
    first = names.index("Body") + 1 if names[:1] == ["Envelope"] and "Body" in names else 0
    return text[tags[first].start() :][:_LONGEST] if names[first : first + 1] == ["Fault"] else None


def is_severe_outcome(issues: Any) -> bool:
    """Whether the issues of a FHIR OperationOutcome hold an error. One of success has information or warnings only."""
    return isinstance(issues, list) and any(isinstance(one, dict) and one.get("severity") in _SEVERE for one in issues)


def barred_error(text: str) -> str | None:
    """An error behind a bar, as Terraform and OpenTofu print it."""
    found = _BARRED_ERROR.search(text) if "│" in text else None
    return found[1].strip() if found else None


def is_proxy_notice(text: str) -> bool:
    """The whole text is what a proxy says when it gets no answer. "upstream timeout: 30s" is a setting."""
    return _PROXY_NOTICE.fullmatch(text) is not None
