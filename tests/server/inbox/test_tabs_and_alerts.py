import json

from playwright.sync_api import expect

from tests.support.server import eventually

# A headless browser has no hidden tabs, no speakers and no push service, so these stand in for them.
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
FAKE_SUBSCRIPTIONS = """
  const address = %s;
  const made = { toJSON: () => address, unsubscribe: async () => localStorage.removeItem("serverKey") };
  PushManager.prototype.subscribe = async (options) => ((localStorage.serverKey = options.applicationServerKey), made);
  PushManager.prototype.getSubscription = async () => (localStorage.serverKey ? made : null);
"""


def becomes(site, status):
    eventually(lambda: site.app.get_recipient("ada").presence == status)


def test_closing_the_tab_releases_the_held_push(site, open_tab, push_service, monkeypatch):
    monkeypatch.setattr("tactful.engine.personal.tabs.GRACE", 0.0)
    site.app.add_address("ada", "push", push_service.address)
    tab = open_tab()
    site.app.notify("chat.message", to="ada", title="Lunch?")
    expect(tab.locator(".count")).to_have_text("1")
    assert [(each.channel, each.hold) for each in site.app.waiting("ada")] == [("push", "presence")]
    tab.close()
    assert push_service.wait_for()[0].title == "Lunch?"


def test_more_tabs_than_connections_stay_live_and_alert_once(site, open_tab, context):
    context.add_init_script(RECORD_ALERTS)
    tabs = [open_tab() for _ in range(7)]
    for tab in tabs:
        tab.locator("h1").click()  # sound needs a click first
    site.app.notify("a", to="ada", title="Hello")
    for tab in tabs:
        expect(tab.locator(".count")).to_have_text("1")
    assert [alert for tab in tabs for alert in tab.evaluate("alerts")] == ["Hello", "tone", "tone"]

    tabs.pop(0).close()  # the one that holds the stream
    tabs[0].locator(".bell").click()
    tabs[0].get_by_text("Mark all read").click()
    for tab in tabs:
        expect(tab.locator(".count")).to_be_hidden()


def test_one_visible_tab_is_online_and_none_is_away(site, open_tab):
    first, second = open_tab(), open_tab()
    with second.expect_response(lambda response: "visible=true" in response.url):
        first.evaluate(HIDE, True)
    becomes(site, "online")
    second.evaluate(HIDE, True)
    becomes(site, "away")
    first.evaluate(HIDE, False)
    becomes(site, "online")


def test_it_resumes_after_a_lost_connection_with_no_gap_and_no_repeat(site, open_tab, context):
    context.add_init_script(RECORD_ALERTS)
    tab = open_tab()
    site.app.notify("a", to="ada", title="Before")
    tab.locator(".bell").click()
    expect(tab.locator(".item")).to_have_count(1)
    tab.route("**/stream?*", lambda route: route.abort())
    site.api.state.backend.hub.end_all()
    expect(tab.get_by_text("Reconnecting…")).to_be_visible()
    site.app.notify("a", to="ada", title="Meanwhile")
    site.app.inbox("ada")
    tab.unroute("**/stream?*")
    expect(tab.locator(".count")).to_have_text("2")
    assert tab.evaluate("arrived") == ["Before", "Meanwhile"]


def test_it_subscribes_to_push_and_its_service_worker_shows_what_is_sent(site, open_tab, context, push_service):
    context.grant_permissions(["notifications"])
    context.add_init_script(FAKE_SUBSCRIPTIONS % json.dumps(push_service.address))
    tab = open_tab(inbox='service-worker="/sw.js"')
    tab.locator(".bell").click()
    tab.get_by_text("Notify me in this browser").click()
    expect(tab.get_by_text("Stop push in this browser")).to_be_visible()
    site.app.notify("a", to="ada", title="Disk full", severity="critical")
    [pushed] = push_service.wait_for()
    assert push_service.vapid_keys == {tab.evaluate("localStorage.serverKey")}

    tools, registrations = context.new_cdp_session(tab), []
    tools.on("ServiceWorker.workerRegistrationUpdated", lambda event: registrations.extend(event["registrations"]))
    tools.send("ServiceWorker.enable")
    eventually(lambda: tab.evaluate("1") and registrations)
    [worker] = context.service_workers
    worker.evaluate("self.shown = []; registration.showNotification = async (title) => shown.push(title); 0")
    delivery = {"origin": tab.url, "registrationId": registrations[0]["registrationId"], "data": json.dumps(pushed.raw)}
    tools.send("ServiceWorker.deliverPushMessage", delivery)
    assert eventually(lambda: worker.evaluate("shown")) == ["Disk full"]

    tab.get_by_text("Stop push in this browser").click()
    tab.get_by_text("Notify me in this browser").wait_for()
    assert site.app.get_recipient("ada").addresses == {}


def test_a_subscription_ends_when_somebody_else_signs_in(site, open_tab, context, push_service):
    context.grant_permissions(["notifications"])
    context.add_init_script(FAKE_SUBSCRIPTIONS % json.dumps(push_service.address))
    tab = open_tab(inbox='service-worker="/sw.js"')
    tab.locator(".bell").click()
    tab.get_by_text("Notify me in this browser").click()
    expect(tab.get_by_text("Stop push in this browser")).to_be_visible()
    tab.locator("tactful-inbox").evaluate("(inbox, token) => inbox.token = token", site.app.token("bob"))
    eventually(lambda: tab.evaluate("!localStorage.serverKey"))
