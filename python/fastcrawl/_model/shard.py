"""The Shard: one of the jobs among which a crawl's domains are divided."""

from typing import NamedTuple, Self

MAX_SHARDS = 256


class Shard(NamedTuple):
    number: int
    """It is counted from 1."""
    total: int

    @classmethod
    def parse(cls, text: str) -> Self:
        number, total = text.split("/")
        return cls(int(number), int(total))

    def __str__(self) -> str:
        return f"{self.number}/{self.total}"

    @property
    def others(self) -> list[int]:
        return [number for number in range(1, self.total + 1) if number != self.number]
