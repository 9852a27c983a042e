"""`type = "smtp"`"""

import re
from typing import Annotated, ClassVar, Literal, Self

from pydantic import AfterValidator, Field, FilePath, SecretStr

from tactful.config.channels.base import Concurrency, Timeout
from tactful.config.channels.email import EmailSettings
from tactful.model.errors import InvalidInput
from tactful.model.words import AnyCase

Security = Literal["tls", "starttls", "opportunistic", "none"]


def _check_host(host: str) -> str:
    if not re.fullmatch(r"[\w.-]+|[0-9a-fA-F.]*(?::[0-9a-fA-F.]*){2,}", host := host.strip()):
        raise ValueError("should be a host's name or IP address alone, with no scheme or port")
    return host


class SmtpSettings(EmailSettings):
    file_keys: ClassVar[tuple[str, ...]] = ("ca_file",)

    host: Annotated[str, AfterValidator(_check_host)]
    port: Annotated[int, Field(ge=1, le=65535)] | None = None
    security: Annotated[Security, AnyCase] | None = None
    user: str | None = None
    password: SecretStr | None = None
    ca_file: FilePath | None = None
    messages_per_connection: Annotated[int, Field(ge=1)] = 100
    concurrency: Concurrency = 8
    timeout: Timeout = 60.0

    @classmethod
    def parse(cls, fields: object) -> Self:
        self = super().parse(fields)
        if self.user is not None and self.password is None:
            raise InvalidInput("is required, since a user is given", "password")
        if self.password is not None and not self.user:
            raise InvalidInput("is required, since a password is given", "user")
        if self.user and self.security == "opportunistic":
            raise InvalidInput('"opportunistic" could send the login in the clear; use "starttls"', "security")
        return self

    @property
    def chosen_port(self) -> int:
        return self.port or (465 if self.security == "tls" else 587)

    @property
    def chosen_security(self) -> Security:
        return self.security or ("tls" if self.port == 465 else "starttls")
