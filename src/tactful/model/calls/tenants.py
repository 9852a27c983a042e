"""Calls that describe tenants."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from tactful.model import limits
from tactful.model.calls.base import Call
from tactful.model.calls.people import DisplayName, RuleFields
from tactful.model.input import shown
from tactful.model.mailbox import Mailbox
from tactful.model.names import Name
from tactful.model.words import WebUrl


def _parse_color(text: str) -> str:
    if not (found := re.fullmatch("#?([0-9a-f]{3}|[0-9a-f]{6})", text.strip().lower())):
        raise ValueError(f'{shown(text)} is not a colour such as "#0b57d0"')
    return "#" + (found[1] if len(found[1]) == 6 else "".join(2 * digit for digit in found[1]))


class SetTenant(Call):
    """Creates a tenant, or changes the fields given. `None` clears one."""

    do = "set_tenant"

    id: Name
    name: DisplayName | None = None
    sender: Mailbox | None = None
    reply_to: Mailbox | None = None
    app_url: WebUrl | None = None
    logo_url: WebUrl | None = None
    color: Annotated[str, AfterValidator(_parse_color)] | None = None
    params: dict[str, Any] | None = None
    preferences: Annotated[list[RuleFields], Field(max_length=limits.RULES_PER_TENANT, fail_fast=True)] | None = None


class DeleteTenant(Call):
    """Erases a tenant with its events, messages, groups, feeds and rules. Its people stay."""

    do = "delete_tenant"

    id: Name
