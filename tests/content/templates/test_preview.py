import pytest

from tactful.content.templates.preview import preview
from tactful.model.errors import ComposeError, InvalidInput, NotFound
from tactful.model.message import TemplateVersion
from tactful.model.recipient import Recipient
from tests.content.drafts import settings, template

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
        show({"title": "A"})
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
