"""The far end of Apprise's `json://` plugin."""

from tests.support.fakes.base import Delivery
from tests.support.fakes.http import HttpRecorder

_TOKEN = "credential-in-the-url"


class FakeAppriseService(HttpRecorder):
    address = "ops"
    secrets = (_TOKEN,)

    def table(self):
        return {"type": "apprise", "urls": {"ops": f"json://127.0.0.1:{self.port}/{_TOKEN}?rto=1"}}

    def read(self, request):
        return Delivery(request.path, request.json["title"], request.json["message"], raw=request.json)
