from typing import ClassVar

from tactful.model.shape import Shape


class Call(Shape):
    """The fields of one call, the same through every door."""

    do: ClassVar[str]
