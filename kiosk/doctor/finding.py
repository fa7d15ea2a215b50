"""The result of one check."""

from dataclasses import dataclass
from enum import StrEnum


class Verdict(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "failed"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    detail: str
    advice: str = ""


def ok(detail: str) -> Finding:
    return Finding(Verdict.OK, detail)


def warning(detail: str, advice: str) -> Finding:
    return Finding(Verdict.WARNING, detail, advice)


def failed(detail: str, advice: str) -> Finding:
    return Finding(Verdict.FAILED, detail, advice)


def skipped(detail: str) -> Finding:
    return Finding(Verdict.SKIPPED, detail)
