"""A Standard Webhooks receiver, which verifies with the specification's own package."""

from standardwebhooks import Webhook

from tests.support.fakes.base import Delivery, require
from tests.support.fakes.http import Answer, HttpRecorder

SECRET = "whsec_c2lnbmluZyBrZXkgZm9yIHRoZSB0ZXN0cw=="
_PATH = "hook-credential-in-the-path"


class FakeWebhook(HttpRecorder):
    secrets = (SECRET.removeprefix("whsec_"), _PATH)

    def table(self):
        return {"type": "webhook", "secret": SECRET, "allow_private": True}

    @property
    def address(self):
        return f"{self.url}/{_PATH}"

    def read(self, request):
        require(request.method == "POST" and request.headers["content-type"] == "application/json", "a JSON POST")
        Webhook(SECRET).verify(request.body, request.headers)
        data = request.json["data"]
        require(request.json["type"] == "tactful.message", "the type")
        require(request.headers["webhook-id"] == data["id"] and "." not in data["id"], "the id")
        return Delivery(request.path, data["title"], data["body"], data["id"], request)

    def refusal(self, kind):
        if kind == "permanent":
            return Answer(301, headers={"Location": self.address + "/moved"})
        answer = super().refusal(kind)
        return Answer(answer.status, f"Cannot POST /{_PATH}", answer.headers)
