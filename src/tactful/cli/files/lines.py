"""A text file or standard input, read line by line, with errors that name the line."""

import json
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

from tactful.model.errors import InvalidInput

LINE_LENGTH = 32 * 2**20  # room for an event with the largest attachments, in base64
LINE_VALUES = 2_000_000  # each takes many times more memory than the two or three bytes that it needs in a file

_NOT_UTF8 = re.compile("[\0\udc80-\udcff]")  # UTF-16 shows as zeros, and other encodings as escaped bytes


class Lines:
    def __init__(self, path: Path) -> None:
        self._source = sys.stdin.fileno() if str(path) == "-" else path
        self.name = str(path) if self._source is path else "standard input"

    def __iter__(self) -> Iterator[str]:
        is_own = isinstance(self._source, Path)
        with open(self._source, encoding="utf-8-sig", errors="surrogateescape", newline="", closefd=is_own) as file:
            for number, line in enumerate(iter(lambda: file.readline(LINE_LENGTH + 1), ""), 1):
                if found := _NOT_UTF8.search(line):
                    sign = " (it has a zero byte)" if found[0] == "\0" else ""
                    raise self.error(number, f"is not UTF-8 text{sign}; save the file as UTF-8")
                if len(line) > LINE_LENGTH:
                    raise self.error(number, f"is longer than {LINE_LENGTH // 2**20} MiB")
                if len(line) > LINE_VALUES and sum(map(line.count, ",;\t|[{")) > LINE_VALUES:
                    raise self.error(number, f"has more than {LINE_VALUES:,} values; split it over several lines")
                yield line

    def error(self, number: int, cause: object) -> InvalidInput:
        return InvalidInput(str(cause), f"{self.name}, line {number}")

    @contextmanager
    def blaming(self, number: int) -> Iterator[None]:
        try:
            yield
        except InvalidInput as error:
            raise self.error(number, error) from None

    def objects(self, lines: Iterable[str] | None = None) -> Iterator[tuple[int, dict[str, Any]]]:
        """As JSON Lines: each object with its line's number. `lines` is for a caller that has begun to read."""
        for number, line in enumerate(self if lines is None else lines, 1):
            if text := line.strip().removeprefix("\ufeff"):  # files joined by `cat` keep their marks
                if text.startswith("["):
                    raise self.error(
                        number, "starts a JSON array; write one object on each line, as `jq -c '.[]'` does"
                    )
                with self.blaming(number):
                    fields = json_object(text, "; write one JSON object on each line")
                yield number, fields


def _refuse_constant(word: str) -> NoReturn:
    raise ValueError(f"{word} is not a number that JSON has")


def _once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = {}
    for key, value in pairs:
        if key in fields:
            raise ValueError(f"the key {key[:60]!r} comes twice")
        fields[key] = value
    return fields


_DECODER = json.JSONDecoder(parse_constant=_refuse_constant, object_pairs_hook=_once_each)


def json_object(text: str, advice: str = "", field: str | None = None) -> dict[str, Any]:
    try:
        value = _DECODER.decode(text)
    except json.JSONDecodeError as error:
        cause = f"is not valid JSON ({error.msg.removesuffix(' at')} at column {error.colno}){advice}"
        raise InvalidInput(cause, field) from None
    except ValueError as error:
        raise InvalidInput(str(error).partition(";")[0], field) from None
    except RecursionError:
        raise InvalidInput("is nested too deeply", field) from None
    if not isinstance(value, dict):
        raise InvalidInput(f"should be a JSON object{advice}", field)
    return value
