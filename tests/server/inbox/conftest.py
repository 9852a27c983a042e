from contextlib import ExitStack

import pytest
from playwright.sync_api import expect
from starlette.applications import Starlette
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from tactful import Tactful
from tactful.server.serving import listen
from tests.support.browser import chromium, person_in
from tests.support.server import serving, serving_asgi

PAGE = """<!doctype html><html {html}><title>Acme</title><meta name="viewport" content="width=device-width">
<meta name="color-scheme" content="light dark"><link rel="icon" href="data:,">
<script {script}></script>
<header><h1>Acme</h1><tactful-inbox token="{token}" {inbox}></tactful-inbox></header><main id="top"></main>"""


class Site:
    """A server that can be stopped, and started again at the same URL."""

    def __init__(self, app):
        self.app, self._port, self._running = app, 0, ExitStack()
        self.start()

    def start(self):
        listener = listen("127.0.0.1", self._port)
        self._port = listener.getsockname()[1]
        served = self._running.enter_context(serving(self.app, listener=listener))
        self.url, self.http = served.url, served.http
        self._running.callback(served.api.state.backend.hub.end_all)  # as the signal to stop would

    def stop(self):
        self._running.close()


@pytest.fixture
def site(tables, clock, sqlite_url):
    with Tactful(tables, database=sqlite_url, clock=clock) as app:
        site = Site(app)
        yield site
        site.stop()


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def context(browser, site):
    with person_in(browser) as context:
        yield context


@pytest.fixture
def files(site):
    """What the application serves beside its page, as media type and text by path."""
    return {"/sw.js": ("text/javascript", f'importScripts("{site.url}/inbox/sw.js");')}


@pytest.fixture
def page_url(site, files):
    """Gives the URL of an application's page, which has another origin and a strict policy."""
    policy = f"default-src 'none'; script-src 'self' {site.url}; connect-src 'self' {site.url}; img-src 'self' data:"
    shown = {}

    def respond(request):
        if file := files.get(request.url.path):
            return Response(file[1], media_type=file[0], headers={"Cache-Control": "no-store"})
        return HTMLResponse(PAGE.format(**shown), headers={"Content-Security-Policy": policy})

    def page_url(token=None, html='lang="en"', inbox="", script=f'src="{site.url}/inbox.js"', path=""):
        shown.update(token=token or site.app.token("ada"), html=html, inbox=inbox, script=script)
        return url + path

    with serving_asgi(Starlette(routes=[Route("/{any:path}", respond)])) as url:
        yield page_url


@pytest.fixture
def open_tab(context, page_url):
    """Opens that page, and waits until its inbox is live."""

    def open_tab(*token, live=True, **page):
        tab = context.new_page()
        tab.goto(page_url(*token, **page))
        if live:
            expect(tab.locator("tactful-inbox")).to_have_js_property("status", "live")
        return tab

    yield open_tab
    for tab in context.pages:
        tab.close()
