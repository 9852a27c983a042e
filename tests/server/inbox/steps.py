"""What the inbox's tests do in a tab, and stand-ins for what a headless browser lacks."""

import json

from tests.support.server import eventually

# A headless browser has no hidden tabs, no speakers and no push service.
HIDE = """hidden => {
  Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
  document.dispatchEvent(new Event("visibilitychange"));
}"""
RECORD_ALERTS = """
  window.alerts = [];
  window.Notification = class { static permission = "granted"; constructor(title) { alerts.push(title); } };
  OscillatorNode.prototype.start = function () { alerts.push("tone"); };
  OscillatorNode.prototype.stop = () => {};
  window.arrived = [];
  addEventListener("tactful-notification", (event) => arrived.push(event.detail.item.title));
"""
_FAKE_SUBSCRIPTIONS = """
  const address = %s;
  const made = { toJSON: () => address, unsubscribe: async () => localStorage.removeItem("serverKey") };
  PushManager.prototype.subscribe = async (options) => ((localStorage.serverKey = options.applicationServerKey), made);
  PushManager.prototype.getSubscription = async () => (localStorage.serverKey ? made : null);
"""


def open_list(tab):
    tab.locator(".bell").click()
    return tab.locator(".item .title")


def row(tab, title):
    return tab.locator(".item", has_text=title)


def double_click(target, between):
    """A person's two clicks are far enough apart for the page to change, which `between` waits for."""
    target.hover()
    mouse = target.page.mouse
    mouse.down()
    mouse.up()
    between()
    mouse.down(click_count=2)
    mouse.up(click_count=2)


def set_token(tab, token):
    tab.locator("tactful-inbox").evaluate("(inbox, token) => inbox.token = token", token)


def renew_with(tab, *tokens):
    """Answers each `tactful-expired` with the next of the tokens. None stands for a renewal that fails."""
    listen = """tokens => addEventListener("tactful-expired", ({ target }) => {
      const token = tokens.shift();
      if (token) target.token = token;
    })"""
    tab.evaluate(listen, list(tokens))


def allow_push(context, address):
    context.grant_permissions(["notifications"])
    context.add_init_script(_FAKE_SUBSCRIPTIONS % json.dumps(address))


def becomes(site, status):
    eventually(lambda: site.app.get_recipient("ada").presence == status)
