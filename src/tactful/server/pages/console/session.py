"""Signing in to the console with the API key."""

import hmac
import re
import secrets

from starlette.responses import Response

from tactful.engine.tokens import Tokens
from tactful.server.pages.visit import View, Visit

_COOKIE = "tactful_console"
_LIFE = 12 * 3600
_OWN_PAGE = re.compile(r"console(/[a-z]+)?(\?[\w%+=&.~*-]*)?", re.ASCII)


def required(view: View) -> View:
    def guarded(visit: Visit) -> Response:
        verified = Tokens(visit.app.engine).verify("console", visit.request.cookies.get(_COOKIE, ""))
        if not verified or verified[0][1] != _seal(visit, verified[0][0]):
            return _sign_in_page(visit, _way_back(visit))
        visit.form_token = nonce = verified[0][0]
        # SameSite alone would let a sibling subdomain post here.
        offered = visit.form.get("form_token", "")
        if visit.request.method == "POST" and not hmac.compare_digest(offered.encode(), nonce.encode()):
            return visit.problem(403, "That form is out of date", "Nothing was changed. Open the page again.")
        return view(visit)

    return guarded


def enter(visit: Visit) -> Response:
    return visit.redirect("console")


def sign_in(visit: Visit) -> Response:
    then = visit.form.get("then", "")
    then = then if _OWN_PAGE.fullmatch(then) else "console"
    if not visit.is_key(visit.form.get("key", "")):
        return _sign_in_page(visit, then, "That is not the API key.")
    nonce = secrets.token_urlsafe(16)
    session = Tokens(visit.app.engine).sign("console", [nonce, _seal(visit, nonce)], _LIFE)
    return _with_cookie(visit, visit.redirect(then), session, _LIFE)


def sign_out(visit: Visit) -> Response:
    return _with_cookie(visit, visit.redirect("console"), "", 0)


def _seal(visit: Visit, nonce: str) -> str:
    """Ties a session to the key. It is keyed itself, so a cookie is of no help in guessing the key."""
    secret = visit.app.engine.kept_secret("console", secrets.token_urlsafe)
    return hmac.new(secret.encode(), f"{nonce} {visit.api_key}".encode(), "sha256").hexdigest()[:32]


def _with_cookie(visit: Visit, response: Response, session: str, life: int) -> Response:
    is_secure = "https" in (visit.request.url.scheme, visit.request.headers.get("x-forwarded-proto"))
    # With no path, the browser takes the form's folder: the console, under whatever prefix it sees.
    response.set_cookie(_COOKIE, session, life, path=None, secure=is_secure, httponly=True, samesite="lax")
    return response


def _way_back(visit: Visit) -> str:
    if visit.request.method == "POST":
        return "console"
    url = visit.request.url
    return url.path[url.path.rindex("/console") + 1 :] + (url.query and f"?{url.query}")


def _sign_in_page(visit: Visit, then: str, error: str | None = None) -> Response:
    return visit.page("console/sign_in.html", 401, then=then, error=error)
