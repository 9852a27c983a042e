"""`type = "ntfy"`"""

import re

from pydantic import SecretStr

from tactful.config.channels.base import Concurrency, Token, masked
from tactful.config.channels.urls import BaseUrl, HttpSettings
from tactful.model.recipient import Address

_RESERVED = {"docs", "static", "file", "app", "metrics", "account", "settings", "signup", "login", "v1"}


class NtfySettings(HttpSettings):
    url: BaseUrl = SecretStr("https://ntfy.sh")
    token: Token | None = None
    concurrency: Concurrency = 8

    def parse_address(self, address: object) -> Address:
        # On an open server the topic is the password, so no error repeats it.
        topic = str(super().parse_address(address))
        if not re.fullmatch("[A-Za-z0-9_-]{1,64}", topic):
            raise ValueError("should be an ntfy topic: 1 to 64 letters, digits, '-' and '_', and no URL")
        if topic in _RESERVED:
            raise ValueError("is a topic that ntfy reserves")
        return topic

    def describe(self, address: Address) -> str:
        return masked(str(address))
