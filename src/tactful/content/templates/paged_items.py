"""The `items` of a large message, which a template can loop over, filter and sort without holding them all."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from tactful.model.item import Item

_PAGE = 100


class PagedItems(Sequence[Any]):
    """A list of references to items. Only the page that was read last is in memory."""

    def __init__(self, items: Sequence[Item], fields_of: Callable[[Item], dict[str, Any]]) -> None:
        self._items = items
        self._fields_of = fields_of
        self._page_start = 0
        self._page: list[dict[str, Any]] = []

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, index: int | slice) -> Any:
        chosen = range(len(self))[index]
        if isinstance(chosen, int):
            return ItemReference(self._read, chosen)
        return [ItemReference(self._read, position) for position in chosen]

    def _read(self, position: int) -> dict[str, Any]:
        offset = position - self._page_start
        if not 0 <= offset < len(self._page):
            size = _PAGE if offset == len(self._page) else 1  # reading ahead helps only a template that goes in order
            self._page = [self._fields_of(item) for item in self._items[position : position + size]]
            self._page_start, offset = position, 0
        return self._page[offset]


class ItemReference(Mapping[str, Any]):
    """The fields of one item, read when they are asked for."""

    __slots__ = ("_position", "_read")

    def __init__(self, read: Callable[[int], dict[str, Any]], position: int) -> None:
        self._read = read
        self._position = position

    def __getitem__(self, name: str) -> Any:
        return self._read(self._position)[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._read(self._position))

    def __len__(self) -> int:
        return len(self._read(self._position))
