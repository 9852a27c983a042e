"""Storing versions of the templates folder."""

from tactful.content.templates.folder import read_folder
from tactful.engine.core import Engine, UnitOfWork
from tactful.model.errors import InvalidInput, NotFound
from tactful.model.input import shown, suggestion
from tactful.model.message import TemplateVersion
from tactful.model.names import normal_name
from tactful.store.tables import templates


def history(work: UnitOfWork) -> dict[str, list[TemplateVersion]]:
    """Returns each template's versions, oldest first."""
    versions: dict[str, list[TemplateVersion]] = {}
    for each in templates.load(work.tx):
        versions.setdefault(each.name, []).append(each)
    return versions


def find(work: UnitOfWork, name: str, number: int | None = None) -> TemplateVersion:
    """Finds a version of a template, by default the newest."""
    name, stored = normal_name(name), history(work)
    if name not in stored:
        raise NotFound(f"no template is named {shown(name)}{suggestion(name, stored)}")
    if number is not None and not 1 <= number <= len(stored[name]):
        raise NotFound(f"{name} has no version {number}; its newest is {len(stored[name])}")
    return stored[name][-1 if number is None else number - 1]


def newest(work: UnitOfWork) -> dict[str, TemplateVersion]:
    return {each.name: each for each in templates.load(work.tx)}


def push(engine: Engine) -> list[TemplateVersion]:
    """Checks the folder, and stores a new version of each template that changed."""
    return engine.write(store_versions, read_folder(engine.settings.templates, engine.settings.channels))


def store_versions(work: UnitOfWork, files_by_name: dict[str, dict[str, str]]) -> list[TemplateVersion]:
    templates.lock(work.tx)
    stored = newest(work)
    added = [
        TemplateVersion(name, stored[name].version + 1 if name in stored else 1, files, work.now)
        for name, files in _changed(files_by_name, stored).items()
    ]
    templates.add(work.tx, added)
    return added


def roll_back(work: UnitOfWork, name: str, number: int | None) -> tuple[TemplateVersion, TemplateVersion]:
    """Stores an old version, by default the last but one, again as the newest. Returns the old and the newest."""
    templates.lock(work.tx)
    current = find(work, name)
    if number is None and current.version == 1:
        raise InvalidInput(f"{name} has only one version")
    old = find(work, name, current.version - 1 if number is None else number)
    return old, next(iter(store_versions(work, {old.name: old.files})), current)


def unpushed(engine: Engine) -> dict[str, dict[str, str]]:
    """Returns by name the files of each template that a push would store. A missing folder has none."""
    if not engine.settings.templates.is_dir():
        return {}
    found, stored = read_folder(engine.settings.templates, engine.settings.channels), engine.read(newest)
    return _changed(found, stored)


def _changed(files_by_name: dict[str, dict[str, str]], stored: dict[str, TemplateVersion]) -> dict[str, dict[str, str]]:
    return {
        name: files
        for name, files in sorted(files_by_name.items())
        if name not in stored or stored[name].files != files
    }
