import pytest
from playwright.sync_api import expect
from starlette.applications import Starlette
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from tests.support.browser import DESKTOP, chromium
from tests.support.server import PATIENCE, serving_asgi

PAGE = """<!doctype html><html {html}><title>Acme</title><meta name="viewport" content="width=device-width">
<meta name="color-scheme" content="light dark"><link rel="icon" href="data:,">
<script src="{server}/inbox.js" {script}></script>
<header><h1>Acme</h1><tactful-inbox token="{token}" {inbox}></tactful-inbox></header><main id="top"></main>"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def context(browser, site):
    """One person's browser. A script error on any of its pages fails the test."""
    errors = []
    with browser.new_context(viewport=DESKTOP) as context:
        context.set_default_timeout(PATIENCE * 1000)
        context.on("weberror", lambda event: errors.append(event.error))
        yield context
    assert errors == []


@pytest.fixture
def open_tab(site, context):
    """Opens an application's page, which has another origin and a strict policy, and waits until it is live."""
    policy = f"default-src 'none'; script-src 'self' {site.url}; connect-src {site.url}; img-src data:"
    shown = {}

    def page(request):
        return HTMLResponse(PAGE.format(server=site.url, **shown), headers={"Content-Security-Policy": policy})

    def worker(request):
        return Response(f'importScripts("{site.url}/inbox/sw.js");', media_type="text/javascript")

    with serving_asgi(Starlette(routes=[Route("/sw.js", worker), Route("/{any:path}", page)])) as url:

        def open_tab(token=None, html='lang="en"', inbox="", script=""):
            shown.update(token=token or site.app.token("ada"), html=html, inbox=inbox, script=script)
            tab = context.new_page()
            tab.goto(url)
            expect(tab.locator(".notice")).to_be_empty()
            return tab

        yield open_tab
        for tab in context.pages:
            tab.close()
