import pytest

from tactful.content.templates.preview import preview, sample_event
from tactful.model.errors import ComposeError, InvalidInput, NotFound
from tactful.model.message import TemplateVersion
from tactful.model.recipient import Recipient
from tests.content.drafts import CHANNELS, settings, template

FILES = {
    "bill/push.txt": template("{{ params.shop }}: {{ data.total|number }}"),
    "bill/email.batch.html": template("{{ count }} bills", "<p>Hi</p>"),
}


@pytest.fixture
def show(tmp_path):
    topics = {"pay.*": {"params": {"shop": "Acme"}, "via": {"push": {"template": "bill@9"}}}}
    version = TemplateVersion("bill", 0, FILES, 0)
    return lambda *events, **options: preview(settings(tmp_path, topics=topics), version, events, **options)


def test_an_unpushed_template_is_shown_with_its_topics_params_whatever_is_pinned(show):
    message = show({"to": "ada", "data": {"total": 1.5}}, recipient=Recipient("ada", locale="de"))
    assert (message.channel, message.title) == ("push", "Acme: 1,5")


def test_several_events_make_a_batch(show):
    message = show({}, {"topic": "other"})
    assert message.title == "2 bills"
    assert "<p>Hi</p>" in message.html


def test_nothing_falls_back(show):
    with pytest.raises(ComposeError, match="'total' is missing"):
        show({"title": "A", "data": {"totl": 1}})
    with pytest.raises(NotFound, match="no file for one item on email"):
        show(channel="email")
    with pytest.raises(InvalidInput, match="did you mean 'email'"):
        show(channel="emial")
    with pytest.raises(InvalidInput, match="data"):
        show({"data": 1})


@pytest.mark.parametrize(("link", "whole"), [("bills/1", "https://acme.example/app/bills/1"), ("http://[", "http://[")])
def test_a_link_is_completed_as_in_a_real_message(tmp_path, link, whole):
    version = TemplateVersion("bill", 0, {"bill/hook.txt": template("{{ link }}")}, 0)
    assert preview(settings(tmp_path, app_url="https://acme.example/app"), version, [{"link": link}]).title == whole


def test_made_up_data_suits_each_use(tmp_path):
    body = """{{ data.user.name.upper() }} {{ data.total|money(data.currency) }} {{ data["due"]|date }}
{% for line in data.lines|sort(attribute="sku") %}{{ line.sku }}x{{ line.count * 2 }} {% endfor %}
{% set box = data.box %}{{ box.size|number }} {{ data.tags|join("+") }} {{ data.get("absent", "-") }}"""
    version = TemplateVersion("bill", 1, {"bill/default.txt": template("{{ title }}", body)}, 0)
    message = preview(settings(tmp_path), version, [sample_event(version)])
    assert message.body == "[NAME] €84.20 Jan 4, 2027\n[sku]x6 [sku]x6 \n84.2 Ada+Bob -"
    assert message.note is None
    assert "made-up" in preview(settings(tmp_path), version).note


def test_an_older_version_is_shown_with_the_new_fields(tmp_path):
    title = "{{ tenant.id }} {{ actor_name }} {{ actions|map(attribute='link')|join(' ') }}"
    version = TemplateVersion("bill", 2, {"bill/inbox.txt": template(title)}, 0)
    event = {"tenant": "acme", "actor_name": "Bob", "actions": [{"label": "Pay", "link": "/pay"}]}
    configured = settings(tmp_path, app_url="https://a.example", topics={"bill": {"template": "bill@5"}})
    message = preview(configured, version, [event])
    assert (message.template, message.channel, message.title) == ("bill@2", "inbox", "acme Bob https://a.example/pay")


def test_default_markup_is_shown_as_an_email(tmp_path):
    version = TemplateVersion("bill", 1, {"bill/default.html": template("T", "<p>Hi</p>")}, 0)
    channels = dict(reversed(CHANNELS.items()))
    assert preview(settings(tmp_path, channels=channels), version).channel == "email"
