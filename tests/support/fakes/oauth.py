"""An OAuth 2.0 token endpoint, after RFC 6749 sections 4.4, 5 and 6."""

from tests.support.fakes.base import require
from tests.support.fakes.http import Answer, HttpRecorder

CLIENT_SECRET, SCOPE = "s3cret~&=+", "https://outlook.office365.com/.default"


class FakeTokenServer(HttpRecorder):
    """Each use of a refresh token replaces it. `valid` holds the access tokens that a mail server takes."""

    def __init__(self, refresh_token=None):
        super().__init__()
        self.refresh_token = refresh_token
        self.valid = set()

    def table(self):
        grant = {"refresh_token": self.refresh_token} if self.refresh_token else {"scope": SCOPE}
        return {"token_url": f"{self.url}/token", "client_id": "app", "client_secret": CLIENT_SECRET} | grant

    def side_answer(self, request):
        require(request.method == "POST", "POST")
        require(request.headers["content-type"] == "application/x-www-form-urlencoded", "a form")
        form = request.form
        if trouble := self.next_trouble():
            return self.refusal(trouble)
        if (form["client_id"], form["client_secret"]) != ("app", CLIENT_SECRET):
            return Answer(401, {"error": "invalid_client", "error_description": f"Not {form['client_secret']}"})
        token = {"access_token": f"access-{len(self.requests)}", "token_type": "Bearer", "expires_in": 600}
        if form["grant_type"] == "refresh_token":
            if form["refresh_token"] != self.refresh_token:
                return Answer(400, {"error": "invalid_grant"})
            token["refresh_token"] = self.refresh_token = f"refresh-{len(self.requests)}"
        else:
            require((form["grant_type"], form["scope"]) == ("client_credentials", SCOPE), "a grant and its scope")
        self.valid.add(token["access_token"])
        return Answer(200, token)
