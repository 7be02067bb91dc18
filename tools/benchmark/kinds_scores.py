"""How the forms of one model compare in accuracy."""

from dataclasses import dataclass

from .task_errors import Errors

# A form that is this far below qopt, with twice its noise power, still has like accuracy.
LIKE_DECIBELS = 3


@dataclass(frozen=True)
class Score:
    sqnr: float
    errors: Errors  # By the task's own measure.

    @property
    def error(self) -> float:
        return float(self.errors.mean())

    def is_like(self, other: "Score") -> bool:
        """Whether either measure finds this about as accurate as `other`, or more so."""
        return self.sqnr >= other.sqnr - LIKE_DECIBELS or self.error <= other.error


@dataclass(frozen=True)
class Form:
    """One way to run the model. It has a score, or else the reason why not."""

    name: str
    score: Score | None = None
    fault: str = ""
    quantized: bool = True
    megabytes: float | None = None
