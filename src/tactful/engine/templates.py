"""Storing versions of the templates folder."""

from tactful.content.templates.folder import read_folder
from tactful.engine.core import Engine, Work
from tactful.model.message import TemplateVersion
from tactful.store import templates


def newest(work: Work) -> dict[str, TemplateVersion]:
    return {each.name: each for each in templates.load(work.tx)}


def push(engine: Engine) -> list[TemplateVersion]:
    """Checks the folder, and stores a new version of each template that changed."""
    return engine.write(store_versions, read_folder(engine.settings.templates, engine.settings.channels))


def store_versions(work: Work, files_by_name: dict[str, dict[str, str]]) -> list[TemplateVersion]:
    templates.lock(work.tx)
    stored = newest(work)
    added = [
        TemplateVersion(name, stored[name].version + 1 if name in stored else 1, files, work.now)
        for name, files in _changed(files_by_name, stored).items()
    ]
    templates.add(work.tx, added)
    return added


def unpushed(engine: Engine) -> dict[str, dict[str, str]]:
    """By name, the files of each template that a push would store. A missing folder has none."""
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
