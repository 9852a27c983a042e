"""What channels over HTTP share: one request per send, and one way to word a refusal."""

from abc import abstractmethod
from base64 import b64encode
from collections.abc import Awaitable, Mapping
from typing import Any, ClassVar, Literal, NamedTuple, TypeVar

import msgspec

from tactful.channels.base import Channel, ChannelContext
from tactful.channels.client import Client
from tactful.channels.outcomes import SENT, Undelivered, redacted
from tactful.channels.reply import Reply, Status
from tactful.config.channels.urls import HttpSettings
from tactful.model.message import Message, Outcome
from tactful.model.recipient import Address

H = TypeVar("H", bound=HttpSettings)

JSON = {"Content-Type": "application/json"}
FORM = {"Content-Type": "application/x-www-form-urlencoded"}
LOGIN_PAUSE = 60.0  # the least seconds between tries of a refused login, which could lock the account
RATE_PAUSE = 2.0  # after a 429 that names no time; such limits mostly count by the second
to_json = msgspec.json.Encoder().encode


class Refusal(NamedTuple):
    """What a reply other than 2xx means, in the provider's words."""

    status: Status
    words: object = None
    pause: object = None
    concerns: Literal["provider", "message"] | None = None
    gone_since: float | None = None


class HttpChannel(Channel[H]):
    """A channel that makes a request in `post`, and reads a refusal in `judge`."""

    # The client times each request, so a subclass that makes several for one send sets this to false.
    enforces_timeout: ClassVar[bool] = True
    # Whether the headers of a successful reply matter. See `Client`.
    needs_headers: ClassVar[bool] = True

    def __init__(self, settings: H, context: ChannelContext) -> None:
        super().__init__(settings, context)
        self.client = Client(settings, self.needs_headers)

    @abstractmethod
    def post(self, message: Message, address: Address) -> Awaitable[Reply]: ...

    @abstractmethod
    def judge(self, reply: Reply) -> Refusal: ...

    def provider_id(self, reply: Reply) -> str | None:
        """The provider's own id for the message that it took."""
        return None

    async def probe(self) -> str | None:
        """`check`, free to raise `Undelivered`."""
        return None

    async def send(self, message: Message, address: Address) -> Outcome:
        try:
            reply = await self.post(message, address)
        except Undelivered as error:
            return error.outcome
        if reply.ok:
            given = self.provider_id(reply)
            return Outcome("sent", provider_id=given) if given else SENT
        status, words, stated, concerns, gone_since = self.judge(reply)
        detail = self.quote(reply, words, self.settings.secrets_in(address))
        pause = reply.pause(stated) if status in ("retry", "paused") else None
        if status == "paused" and reply.status in (401, 403):
            pause = max(pause or 0, LOGIN_PAUSE)
        elif status == "paused" and reply.status == 429:
            pause = pause or RATE_PAUSE
        return Outcome(status, detail, pause, concerns=concerns if status == "retry" else None, gone_since=gone_since)

    async def check(self) -> str | None:
        try:
            return await self.probe()
        except Undelivered as error:
            return error.outcome.detail

    async def close(self) -> None:
        await self.client.close()

    async def post_json(self, url: str, payload: Any, headers: Mapping[str, str] = JSON) -> Reply:
        return await self.client.request("POST", url, headers, to_json(payload))

    def quote(self, reply: Reply, words: object, secrets: list[str] | None = None) -> str:
        said = redacted(str(words or ""), [*self.settings.secrets(), *(secrets or [])])
        return f"HTTP {reply.status}: {said}" if said else f"HTTP {reply.status}"


def basic_auth(user: str, password: str) -> dict[str, str]:
    return {"Authorization": "Basic " + b64encode(f"{user}:{password}".encode()).decode()}
