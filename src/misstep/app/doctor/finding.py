"""What one look at an installation found."""

from enum import StrEnum

from misstep.wire.shapes import Shape


class Health(StrEnum):
    OK = "ok"
    WARNING = "warning"
    PROBLEM = "problem"


class Finding(Shape):
    check: str
    status: Health
    detail: str
    advice: str | None = None


def fine(check: str, detail: str) -> Finding:
    return Finding(check=check, status=Health.OK, detail=detail)


def warning(check: str, detail: str, advice: str) -> Finding:
    return Finding(check=check, status=Health.WARNING, detail=detail, advice=advice)


def problem(check: str, detail: str, advice: str) -> Finding:
    return Finding(check=check, status=Health.PROBLEM, detail=detail, advice=advice)
