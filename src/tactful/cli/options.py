"""What the commands' declarations share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option


def option(metavar: str, help: str, *names: str, **settings: Any) -> Any:
    return Option(*names, metavar=metavar, help=help, **settings)


def examples(*lines: str) -> str:
    # A paragraph that starts with \b keeps its line breaks.
    return "\b\nExamples:\n" + "\n".join(f"  {line}" for line in lines)


def given(**fields: object) -> dict[str, Any]:
    """The options that were set."""
    return {name: value for name, value in fields.items() if value is not None}


Config = Annotated[
    Path | None, option("FILE", "The configuration. Default: TACTFUL_CONFIG, ./tactful.toml, then the environment.")
]
App = Annotated[str | None, option("MODULE:NAME", "Your own Tactful instance, with its tasks and channels.", "--app")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
DryRun = Annotated[bool, Option("--dry-run", help="Say what would happen, and change nothing.")]
Limit = Annotated[int, option("N", "How many to show on a page.")]
Cursor = Annotated[str | None, option("CURSOR", "Go on from where the last page ended.", "--cursor")]
