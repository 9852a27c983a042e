from typing import ClassVar

from tactful.model.input import InputModel


class Call(InputModel):
    """The fields of one call, the same through every door."""

    do: ClassVar[str]
