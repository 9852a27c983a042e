from prometheus_client.parser import text_string_to_metric_families

from tactful.engine.housekeeping.statistics import merge_tallies
from tests.server.pages.console_site import new_key
from tests.support.server import bearer


def scrape(site):
    families = text_string_to_metric_families(site.http.get("/metrics", headers=bearer(site.key)).text)
    return {" ".join([each.name, *each.labels.values()]): each.value for found in families for each in found.samples}


def test_metrics_tell_what_happened_and_what_waits(site_on_each_database):
    site = site_on_each_database
    site.fail_an_email()
    site.app.notify_many([{"topic": topic, "to": "ada"} for topic in ("chat.a", "chat.b", "news.c")])
    site.app.settle()
    site.app.notify("chat.held", to="ada")
    site.app.advance()
    site.app.notify("chat.pending", to=["ada", "bob"])
    site.app.notify("chat.later", to="ada", send_at="2027-02-01T00:00:00Z")
    expected = {
        "tactful_events_accepted_total": 5,
        "tactful_messages_sent_total email": 1,
        "tactful_messages_sent_total push": 0,
        "tactful_items_sent_total email": 2,
        "tactful_messages_failed_total email": 1,
        "tactful_messages_retried_total email": 1,
        "tactful_skipped_total email muted": 1,
        "tactful_send_seconds_count email": 3,
        "tactful_lateness_seconds_bucket email +Inf": 2,
        "tactful_backlog_events": 1,
        "tactful_backlog_messages email held": 1,
        "tactful_backlog_messages email due": 0,
        "tactful_failed_messages": 1,
        "tactful_workers": 0,
    }
    before = scrape(site)
    assert {name: before[name] for name in expected} == expected
    site.app.engine.write(merge_tallies)
    assert scrape(site) == before


def test_a_backlog_shows_how_long_it_has_been_due(site, monkeypatch):
    site.app.notify("chat.message", to="ada")
    site.app.advance()
    later = site.app.engine.now() + 65
    monkeypatch.setattr(site.app.engine, "now", lambda: later)
    found = scrape(site)
    assert (found["tactful_backlog_messages email due"], found["tactful_backlog_age_seconds email"]) == (1, 60)


def test_metrics_take_a_read_key_and_no_send_key(site):
    statuses = [site.http.get("/metrics", headers=bearer(new_key(site, each))).status_code for each in ("read", "send")]
    assert statuses == [200, 403]
