"""An HTTP reply, and the table of statuses that all channels share."""

import re
import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz
from typing import Any, Literal

import msgspec

LONGEST_REPLY = 16 * 1024
SLOWEST_REPLY = 1.0  # seconds to wait for a body once the status is known
_LONGEST_ID = 256
_LONGEST_PAUSE = 86400.0

Status = Literal["sent", "retry", "failed", "gone", "paused"]


class Reply(msgspec.Struct):
    """A server's answer, with the first `LONGEST_REPLY` bytes of its body."""

    status: int
    headers: Mapping[str, str]
    body: bytes

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def text(self) -> str:
        return self.body.decode(errors="replace")

    def field(self, *path: str) -> Any:
        """A value in the JSON body. `None` if it is not there, as when a proxy answers."""
        try:
            value = msgspec.json.decode(self.body)
            for key in path:
                value = value[key]
        except (ValueError, LookupError, TypeError, RecursionError):
            return None
        return value

    def id_at(self, *path: str) -> str | None:
        """A provider's id in the JSON body, which may be a number."""
        value = self.field(*path)
        return str(value)[:_LONGEST_ID] if isinstance(value, str | int) else None

    def usual_meaning(self) -> Status:
        return "retry" if self.status in (407, 408, 425, 429) or self.status >= 500 else "failed"

    def pause(self, stated: object = None) -> float | None:
        """The seconds that the provider asks for: `stated` in its body, or in `Retry-After`."""
        header = self.headers.get("retry-after", "").strip()
        if isinstance(stated, int | float):
            seconds = float(stated)
        elif re.fullmatch(r"[0-9]+(\.[0-9]+)?", header):
            seconds = float(header)
        elif (date := parsedate_tz(header)) and 1970 <= date[0] <= 9999:
            seconds = mktime_tz(date) - time.time()
        else:
            return None
        return min(max(seconds, 0.0), _LONGEST_PAUSE)
