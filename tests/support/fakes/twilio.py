"""Twilio's Messages resource."""

import re
from base64 import b64encode

from tests.support.fakes.base import Delivery, require, utf16_length
from tests.support.fakes.http import Answer, HttpRecorder

_ACCOUNT, _TOKEN = "AC-of-the-tests", "auth-token-of-the-tests"


class FakeTwilio(HttpRecorder):
    accepted = Answer(201, {"sid": "SM1", "status": "queued"})
    address = "+15550100123"
    secrets = (_TOKEN,)
    feedback_secret = _TOKEN

    def table(self):
        login = {"account_sid": _ACCOUNT, "auth_token": _TOKEN}
        return {"type": "twilio", "url": self.url, "sender": "+15550100100", **login}

    def side_answer(self, request):
        require(request.path == f"/2010-04-01/Accounts/{_ACCOUNT}/Messages.json", "the path")
        if request.headers["authorization"] != "Basic " + b64encode(f"{_ACCOUNT}:{_TOKEN}".encode()).decode():
            return Answer(401, {"code": 20003, "message": "Authenticate", "status": 401})
        return Answer(body={"messages": []}) if request.method == "GET" else None

    def read(self, request):
        require(request.headers["content-type"] == "application/x-www-form-urlencoded", "a form")
        form = request.form
        require(re.fullmatch(r"\+[1-9]\d{1,14}", form["To"]), "21211: To")
        require("From" in form or "MessagingServiceSid" in form, "21603: a sender")
        require(0 < utf16_length(form["Body"]) <= 1600, "21617: the body is too long")
        require(re.match(r"https?://[^/_]+/", form.get("StatusCallback", "https://none/")), "21609: StatusCallback")
        return Delivery.of_text(form["To"], form["Body"], form)

    def refusal(self, kind):
        codes = {
            "temporary": (500, 20500),
            "permanent": (400, 21408),
            "gone": (400, 21610),
            "throttled": (429, 20429),
        }
        status, code = codes[kind]
        body = {"code": code, "message": f"Not with {_TOKEN}", "status": status}
        return Answer(status, body, super().refusal(kind).headers)
