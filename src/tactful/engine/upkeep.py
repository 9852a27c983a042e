"""Deleting what is no longer needed."""

from tactful.engine.core import Engine


async def keep_up(engine: Engine) -> None:
    pass
