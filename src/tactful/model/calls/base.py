"""The base of every call that changes something, and the table of those calls by name."""

from typing import Any, ClassVar

from tactful.model.input import InputModel

# By the name under which files, the broker and simulations know them.
CALLS: dict[str, type["Call"]] = {}


class Call(InputModel):
    """The fields of one call that changes something, the same through every door. Setting `do` registers it."""

    do: ClassVar[str]
    # Whether it takes `connection=`. Such a call leaves all that needs a worker's locks to a follow-up.
    joins_transactions: ClassVar[bool] = False

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "do" in vars(cls):
            CALLS[cls.do] = cls
