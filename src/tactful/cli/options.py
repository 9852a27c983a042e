"""What the commands' declarations share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from tactful.model.errors import InvalidInput


def option(metavar: str, help: str, *names: str, **settings: Any) -> Any:
    return Option(*names, metavar=metavar, help=help, **settings)


def examples(*lines: str) -> str:
    # A paragraph that starts with \b keeps its line breaks.
    return "\b\nExamples:\n" + "\n".join(f"  {line}" for line in lines)


def given(**fields: object) -> dict[str, Any]:
    """The options that were set."""
    return {name: value for name, value in fields.items() if value is not None}


def pairs(texts: list[str] | None, name: str, form: str, example: str) -> list[tuple[str, str]]:
    """Splits each value of an option such as `--address email=ada@example.com` at its first equals sign."""
    split = [(left.strip(), right.strip()) for left, _, right in (text.partition("=") for text in texts or ())]
    for text, (left, right) in zip(texts or (), split, strict=True):
        if not (left and right) or "://" in left:  # a link by itself may have an equals sign too
            raise InvalidInput(f"{text[:60]!r} should be {form}, such as {example}", name)
    return split


Config = Annotated[
    Path | None, option("FILE", "The configuration. Default: TACTFUL_CONFIG, ./tactful.toml, then the environment.")
]
App = Annotated[str | None, option("MODULE:NAME", "Your own Tactful instance, with its tasks and channels.", "--app")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
DryRun = Annotated[bool, Option("--dry-run", help="Say what would happen, and change nothing.")]
Limit = Annotated[int, option("N", "How many to show on a page.")]
Cursor = Annotated[str | None, option("CURSOR", "Go on from where the last page ended.", "--cursor")]
EventBody = Annotated[str | None, Argument(metavar="BODY", help="The text below the title; - is standard input.")]
EventAudience = Annotated[list[str] | None, option("ID", "A recipient or group:NAME. Repeatable. Default: owner.")]
EventTenant = Annotated[str | None, option("ID", "The customer or workspace that it belongs to.")]
