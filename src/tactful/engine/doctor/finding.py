"""What `doctor` reports."""

from dataclasses import dataclass
from typing import Literal

from tactful.model.errors import MissingExtra, TactfulError


@dataclass(slots=True)
class Finding:
    """One line of the report."""

    part: str
    status: Literal["ok", "warning", "fault"]
    text: str
    remedy: str | None = None


def fault(part: str, error: TactfulError, remedy: str) -> Finding:
    """A missing extra brings its own remedy."""
    if isinstance(error, MissingExtra):
        text, _, command = str(error).rpartition(": ")
        return Finding(part, "fault", text, command)
    return Finding(part, "fault", str(error), remedy)
