"""One channel for `owner`, set up by environment variables alone."""

import re
from collections.abc import Mapping
from dataclasses import replace

from platformdirs import user_state_path

from tactful.config.settings import Settings
from tactful.config.tables import build_settings
from tactful.model.errors import InvalidInput

# For each type, the variable behind each key. The first variable is the one that makes a block present.
_BLOCKS = {
    "webhook": {"url": "NOTIFY_WEBHOOK_URL", "secret": "NOTIFY_WEBHOOK_SECRET"},
    "ntfy": {"to": "NTFY_TOPIC", "url": "NTFY_URL", "token": "NTFY_TOKEN"},
    "smtp": {
        "host": "SMTP_HOST",
        "sender": "SMTP_FROM",
        "to": "SMTP_TO",
        "port": "SMTP_PORT",
        "security": "SMTP_SECURE",
        "user": "SMTP_USER",
        "password": "SMTP_PASS",
    },
}
_REQUIRED = {"NOTIFY_WEBHOOK_URL", "NTFY_TOPIC", "SMTP_HOST", "SMTP_FROM", "SMTP_TO"}
_LISTED = re.compile(r'(?:"[^"]*"|[^,;])+')  # a comma in a quoted name parts nothing
_YES, _NO = ("true", "1", "yes", "on", "tls", "ssl"), ("false", "0", "no", "off", "starttls")


def settings_from_environment(environ: Mapping[str, str], database: str | None) -> Settings:
    """A wrong variable never raises: it gives settings that are `broken`, under which events wait."""
    variables = {name: value for name, value in environ.items() if value.strip()}
    folder = user_state_path("tactful")
    base: dict[str, object] = {"database": database or "sqlite:///tactful.db"}
    kind = ""
    try:
        kind = _chosen_type(variables)
        channels = {} if kind == "off" else {kind: _table(kind, variables)}
        tables = base | {"channels": channels, "app_url": variables.get("APP_BASE_URL")}
        switched_off = kind == "off" and "NOTIFY_CHANNEL" in variables
        return replace(build_settings(tables, folder), off=kind == "off", switched_off=switched_off)
    except InvalidInput as error:
        names = {f"channels.{kind}.{key}": name for key, name in _BLOCKS.get(kind, {}).items()}
        field = (names | {"app_url": "APP_BASE_URL"}).get(error.field or "", error.field)
        return replace(build_settings(base, folder), broken=f"{field}: {error.cause}", off=kind == "off")


def _chosen_type(variables: Mapping[str, str]) -> str:
    present = (kind for kind, block in _BLOCKS.items() if next(iter(block.values())) in variables)
    kind = variables.get("NOTIFY_CHANNEL", "").strip().lower() or next(present, "off")
    if kind not in (*_BLOCKS, "off"):
        raise InvalidInput("should be webhook, ntfy, smtp or off", "NOTIFY_CHANNEL")
    return kind


def _table(kind: str, variables: Mapping[str, str]) -> dict[str, object]:
    table: dict[str, object] = {"type": kind}
    for key, name in _BLOCKS[kind].items():
        if name in variables:
            table[key] = variables[name] if key == "password" else variables[name].strip()
        elif name in _REQUIRED:
            raise InvalidInput("is not set", name)
    if kind == "smtp":
        table["to"] = [each for each in _LISTED.findall(str(table["to"])) if each.strip()] or table["to"]
        table["security"] = _smtp_security(table)
    return table


def _smtp_security(table: Mapping[str, object]) -> str:
    secure = str(table.get("security", table.get("port") == "465")).lower()
    if secure not in _YES + _NO:
        raise InvalidInput("should be true or false", "SMTP_SECURE")
    if secure in _YES:
        return "tls"
    return "starttls" if "user" in table or secure == "starttls" else "opportunistic"
