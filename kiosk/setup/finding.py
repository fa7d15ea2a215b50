"""The result of one check."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Self

from kiosk.errors import UserError
from kiosk.messages import join_messages


class Verdict(StrEnum):
    """How a check ended. Only FAILED makes `doctor` exit with an error."""

    OK = "ok"
    WARNING = "warning"
    FAILED = "failed"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Finding:
    """What a check found, and what to do about it. `doctor --json` prints these fields."""

    verdict: Verdict
    detail: str
    advice: str = ""

    @classmethod
    def ok(cls, detail: str) -> Self:
        return cls(Verdict.OK, detail)

    @classmethod
    def warning(cls, detail: str, advice: str) -> Self:
        return cls(Verdict.WARNING, detail, advice)

    @classmethod
    def failed(cls, detail: str, advice: str) -> Self:
        return cls(Verdict.FAILED, detail, advice)

    @classmethod
    def skipped(cls, detail: str) -> Self:
        return cls(Verdict.SKIPPED, detail)

    def as_error(self) -> UserError:
        """Return the detail and the advice as one error, in which both stay translatable."""
        return UserError(join_messages(" ", [self.detail, self.advice]))
