"""Reading a templates folder into what is stored."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path

from tactful.content.templates.files import DEFAULT, INBOX, FileName, is_shared, parse_file_name
from tactful.model.errors import InvalidInput
from tactful.model.input import shown, suggestion
from tactful.model.names import normal_name

FILE_BYTES = 256 * 1024

_LITTER_ENDS = ("~", ".swp", ".swo", ".bak", ".orig", ".rej", ".tmp", ".md", "thumbs.db", "desktop.ini")


def read_folder(folder: Path, channels: Collection[str] | None = None) -> dict[str, dict[str, str]]:
    """By template name, the source of its files and of the shared ones that they use, by path.

    Raises `InvalidInput`, whose field is the file and line. With `channels`, a file must be for one of them.
    """
    if not folder.is_dir():
        raise InvalidInput("is not a folder", str(folder))
    sources = {path: _read(folder, path) for path in sorted(_paths(folder))}
    if not sources:
        return {}
    from tactful.content.templates.check import Checker

    checker = Checker(sources)
    templates: dict[str, dict[str, str]] = {}
    taken: dict[tuple[str, FileName], str] = {}
    for path in sources:
        if not is_shared(path):
            name, file_name = normal_name(path.partition("/")[0]), _check_name(path, channels)
            if (rival := taken.setdefault((name, file_name), path)) != path:
                raise InvalidInput(f"words the same messages as {rival}; keep one of them", path)
            templates.setdefault(name, {}).update({each: sources[each] for each in checker.check(path)})
    _check_strays(sources.keys() - {path for files in templates.values() for path in files})
    return {name: dict(sorted(files.items())) for name, files in templates.items()}


def _paths(folder: Path) -> Iterator[str]:
    def refuse(error: OSError) -> None:
        raise InvalidInput(str(error.strerror), error.filename)

    for parent, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        folders[:] = [name for name in folders if not _is_litter(name)]
        yield from (Path(parent, name).relative_to(folder).as_posix() for name in files if not _is_litter(name))


def _is_litter(name: str) -> bool:
    return name.startswith((".", "#", "__MACOSX")) or name.lower().endswith(_LITTER_ENDS)


def _read(folder: Path, path: str) -> str:
    try:
        if (folder / path).stat().st_size > FILE_BYTES:
            raise InvalidInput(f"is larger than {FILE_BYTES // 1024} KiB", path)
        if "\0" not in (source := (folder / path).read_text("utf-8-sig")):
            return source
    except OSError as error:
        raise InvalidInput(str(error.strerror), path) from None
    except UnicodeDecodeError:
        pass
    raise InvalidInput("is not UTF-8 text; save it as UTF-8, or move it out of the templates folder", path)


def _check_name(path: str, channels: Collection[str] | None) -> FileName:
    if "@" in path or "\\" in path or not path.isprintable():
        raise InvalidInput("a template's name has no '@', backslash or control character", shown(path))
    try:
        name = parse_file_name(path)
    except ValueError as error:
        raise InvalidInput(str(error), path) from None
    if channels is not None and name.channel not in (known := [*channels, INBOX, DEFAULT]):
        raise InvalidInput(f"no channel is named {shown(name.channel)}{suggestion(name.channel, known)}", path)
    return name


def _check_strays(unused: set[str]) -> None:
    """`welcome.html` at the top is far more often a misplaced template than a layout that waits for use."""
    for path in sorted(unused):
        if "/" not in path and not path.startswith("_"):
            cause = "no template uses this; a template goes in <name>/<channel>.txt, a layout in layouts/"
            raise InvalidInput(cause, path)
