"""`type = "twilio"`"""

import re
from typing import Annotated

from pydantic import AfterValidator, Field, SecretStr

from tactful.config.channels.base import Token
from tactful.config.channels.urls import BaseUrl, HttpSettings
from tactful.model.input import shown
from tactful.model.recipient import Address

MESSAGING_SERVICE = re.compile("MG[0-9a-fA-F]{32}")


def _parse_number(value: object) -> str:
    # "(0)" is the digit that only callers inside the country dial.
    number = re.sub(r"\(0\)|[\s().\-\u2010-\u2015\u202a-\u202e]", "", value) if isinstance(value, str) else ""
    if not re.fullmatch(r"\+[1-9][0-9]{6,14}", number):
        raise ValueError(f'{shown(value)} is not a phone number with its country code, such as "+15550100123"')
    return number


def _check_sender(sender: str) -> str:
    if MESSAGING_SERVICE.fullmatch(sender := sender.strip()) or re.fullmatch(r"\w[\w &.-]{0,10}", sender):
        return sender
    return _parse_number(sender)


class TwilioSettings(HttpSettings):
    account_sid: Token
    auth_token: Token
    api_key: Token | None = None
    sender: Annotated[str, AfterValidator(_check_sender)]
    max_characters: Annotated[int, Field(ge=70, le=1600)] = 1600
    url: BaseUrl = SecretStr("https://api.twilio.com")

    def parse_address(self, address: object) -> Address:
        return _parse_number(address)
