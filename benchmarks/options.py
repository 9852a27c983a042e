"""What the command line chose."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Options:
    """How much of each row to run, and how often."""

    runs: int
    scale: float
    stores: list[str]
    peers: list[str]  # "all", "best", or parts of names
    processes: list[int]
    by_thread: bool

    def scaled(self, count: int, least: int = 10) -> int:
        return max(least, round(count * self.scale))

    def includes(self, name: str, is_best: bool) -> bool:
        return any(each == "all" or (each == "best" and is_best) or each in name.lower() for each in self.peers)
