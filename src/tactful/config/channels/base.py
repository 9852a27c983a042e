"""What every `[channels.NAME]` table may hold, and what the engine asks of a channel's type."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field

from tactful.model.recipient import Address
from tactful.model.shape import Shape, shown
from tactful.model.times import Duration, parse_duration

DEFAULT_RETRY = (5.0, 30.0, 120.0, 600.0, 1800.0, 3600.0, 7200.0, 14400.0, 28800.0, 28800.0)


class Rate(NamedTuple):
    sends: int
    seconds: float


def _parse_rate(value: object) -> Rate:
    if found := re.fullmatch(r"([1-9][0-9]{0,8})\s*(?:/|per)\s*([0-9.]*)\s*([a-z]+)", str(value).strip().lower()):
        seconds = parse_duration((found[2] or "1") + found[3])
        if seconds > 0:
            return Rate(int(found[1]), seconds)
    raise ValueError(f'{shown(value)} is not a rate, such as "14/s" or "100/5m"')


class ChannelSettings(Shape):
    """Subclassed once per type of channel. Nothing here does I/O or imports a transport."""

    # How messages are worded: "push" bodies are short, and "email" has an HTML part and footer links.
    style: ClassVar[Literal["text", "push", "email"]] = "text"
    shows_badge: ClassVar[bool] = False

    type: str
    rate: Annotated[Rate, BeforeValidator(_parse_rate)] | None = None
    concurrency: Annotated[int, Field(ge=1, le=10_000)] = 16
    timeout: Annotated[Duration, Field(gt=0)] = 15.0
    retry: tuple[Duration, ...] = DEFAULT_RETRY
    ordered: bool = True
    to: Any = Field(None, repr=False)

    @classmethod
    def from_table(cls, table: Mapping[str, object], folder: Path) -> Self:
        """`folder` is what paths in the table are relative to."""
        return cls.parse(table)

    def parse_address(self, address: object) -> Address:
        """A recipient's address in the form to store. The `ValueError` says what is wrong with it."""
        if isinstance(address, str | int) and not isinstance(address, bool) and str(address).strip():
            return str(address).strip()
        raise ValueError("should be text")

    def parse_own_address(self, address: object) -> Address:
        """An address from `to`, which is trusted like the rest of the configuration."""
        return self.parse_address(address)

    def shared_address(self) -> Address | None:
        """Where every recipient's messages go, if they need no address of their own."""
        return None

    def identify(self, address: Address) -> str:
        """What makes two addresses the same one."""
        return str(address)

    def describe(self, address: Address) -> str:
        """The address as `explain` shows it, without any part that is a credential."""
        return str(address)

    def host_of(self, address: Address) -> str | None:
        """The server behind an address, where that differs by recipient. `None`: one provider serves all."""
        return None
