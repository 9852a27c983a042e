from dataclasses import dataclass
from typing import Literal


@dataclass(slots=True)
class Finding:
    part: str
    status: Literal["ok", "warning", "fault"]
    text: str
    remedy: str | None = None
