"""What the command line chose."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Options:
    runs: int
    scale: float
    stores: list[str]
    only: list[str]  # parts of contenders' names; none means all
    processes: list[int]

    def scaled(self, count: int, least: int = 10) -> int:
        return max(least, round(count * self.scale))

    def includes(self, name: str) -> bool:
        return not self.only or any(part.lower() in name.lower() for part in self.only)
