"""`type = "slack"`, `"discord"` and `"telegram"`. None has a shared room: each address is one recipient's."""

import re

from pydantic import SecretStr

from tactful.config.channels.base import Concurrency, Token
from tactful.config.channels.urls import BaseUrl, HttpSettings, UrlAddressSettings
from tactful.model.recipient import Address


class SlackSettings(UrlAddressSettings):
    concurrency: Concurrency = 8


class DiscordSettings(UrlAddressSettings):
    concurrency: Concurrency = 8


class TelegramSettings(HttpSettings):
    token: Token
    url: BaseUrl = SecretStr("https://api.telegram.org")
    concurrency: Concurrency = 8

    def parse_address(self, address: object) -> Address:
        chat = str(super().parse_address(address))
        if not re.fullmatch("-?[0-9]{1,19}|@[A-Za-z0-9_]{4,32}", chat):
            raise ValueError("should be a chat's number, or a public channel's @name")
        return chat
