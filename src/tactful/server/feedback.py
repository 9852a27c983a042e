"""`POST /feedback/{channel}`: a provider's own callbacks, verified and stored as reports."""

from functools import partial

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from tactful.channels.feedback import feedback_url
from tactful.channels.feedback.callback import LARGEST_CALLBACK, Callback, CallbackRefused, Feedback
from tactful.channels.feedback.receiver import Receiver
from tactful.engine.calls.callbacks import store_feedback
from tactful.engine.core import Engine
from tactful.server.bodies import read_body
from tactful.server.group_commit import GroupCommit

_CALLBACKS_AT_ONCE = 50  # each may hold thousands of events


class FeedbackEndpoint:
    """Takes the callbacks of all channels, and answers one only when its reports are stored."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._receivers = {name: Receiver(name, tables) for name, tables in engine.settings.providers.items()}
        self._store = GroupCommit[Feedback, None](partial(_store_all, engine), _CALLBACKS_AT_ONCE)
        self.route = Route("/feedback/{channel}", self._answer, methods=["POST"])

    async def close(self) -> None:
        for receiver in self._receivers.values():
            await receiver.close()

    async def _answer(self, request: Request) -> Response:
        channel = request.path_params["channel"]
        receiver = self._receivers.get(channel) or Receiver(channel, ())  # so that the answer reveals no names
        body = await read_body(request, LARGEST_CALLBACK)
        callback = Callback(request.method, self._public_url(request), request.headers, body, self._engine.now())
        try:
            feedback = await receiver.read(callback)
        except CallbackRefused as refusal:
            return PlainTextResponse(str(refusal), refusal.status, refusal.headers)
        if feedback.events:
            await self._store(feedback)
        return Response(feedback.answer, media_type=feedback.answer_type)

    def _public_url(self, request: Request) -> str:
        """The URL that the provider called and may have signed, which a proxy hides from this server."""
        if not (server_url := self._engine.settings.server_url):
            return str(request.url)
        query = request.url.query
        return feedback_url(server_url, request.path_params["channel"]) + (query and f"?{query}")


def _store_all(engine: Engine, callbacks: list[Feedback]) -> list[None]:
    engine.write(store_feedback, callbacks)
    return [None] * len(callbacks)
