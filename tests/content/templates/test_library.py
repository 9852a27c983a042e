import pytest

from tactful.content.compose import Composer
from tactful.model.errors import ComposeError
from tactful.model.message import TemplateVersion
from tests.content.drafts import composer, draft, item, settings, template

PATHS = [
    "order.shipped/push.txt",
    "order/default.txt",
    "order/default.pt.txt",
    "order/default.pt_BR.txt",
    "order/email.html",
    "order/default.batch.txt",
    "default/default.txt",
    "default/default.digest.txt",
]


@pytest.mark.parametrize(
    ("topics", "fields", "title"),
    [
        (["order.shipped"], {"channel": "push"}, "order.shipped/push.txt"),
        (["order.shipped"], {}, "order/default.txt"),
        (["order.shipped"], {"channel": "email"}, "order/email.html"),
        (["order"], {"locale": "pt-BR"}, "order/default.pt_BR.txt"),
        (["order"], {"locale": "pt-PT"}, "order/default.pt.txt"),
        (["order"], {"locale": "ja"}, "order/default.txt"),
        (["orders"], {}, "default/default.txt"),
        (["order.shipped", "order.paid"], {}, "order/default.batch.txt"),
        (["order.shipped", "chat"], {}, "2 new alerts"),
        (["order.shipped"], {"digest": "daily"}, "default/default.digest.txt"),
    ],
)
def test_the_most_specific_file_is_used(tmp_path, topics, fields, title):
    compose = composer(tmp_path, {path: template(path) for path in PATHS}).compose
    assert compose(draft(*[item("A", topic=topic) for topic in topics], **fields)).title == title


def versions(*titles):
    return [TemplateVersion("news", n, {"news/default.txt": template(t)}, 0) for n, t in enumerate(titles, 1)]


def test_the_newest_version_is_used_unless_one_is_pinned_or_was_tried(tmp_path):
    topics = {"old": {"template": "news@1"}}
    compose = Composer(settings(tmp_path, topics=topics), versions("one", "two", "three")).compose
    drafts = draft(item()), draft(item(topic="old")), draft(item(), template="news@2")
    assert [(message.title, message.template) for message in map(compose, drafts)] == [
        ("three", "news@3"),
        ("one", "news@1"),
        ("two", "news@2"),
    ]


def test_a_retry_ignores_a_more_specific_template_pushed_since(tmp_path):
    files = {"news/default.txt": template("new"), "default/default.txt": template("old")}
    assert composer(tmp_path, files).compose(draft(item(), template="default@1")).title == "old"


@pytest.mark.parametrize("name", ["news@7", "welcome"])
def test_a_template_that_is_named_but_not_stored_is_a_failure(tmp_path, name):
    compose = Composer(settings(tmp_path, topics={"news": {"template": name}}), versions("one")).compose
    assert f"{name} is not stored" in compose(draft(item("A"))).note
    with pytest.raises(ComposeError, match=f"{name} is not stored"):
        compose(draft(item(), has_own_text=False))


def test_a_list_with_no_template_words_each_item_that_has_no_text(tmp_path):
    files = {
        "order/default.txt": template("Order {{ data.n }}", "Shipped"),
        "bill/default.txt": template("Bill {{ data.n }}"),
    }
    items = item(topic="order", n=1), item(topic="bill", n=2), item("Own", topic="order")
    message = composer(tmp_path, files).compose(draft(*items))
    assert (message.title, message.body) == ("3 new alerts", "• Order 1\nShipped\n\n• Bill 2\n\n• Own")
    assert message.template == "bill@1, order@1"
    assert message.items == list(items)


def test_a_failure_falls_back_and_says_where_without_quoting_the_event(tmp_path):
    compose = composer(tmp_path, {"news/default.txt": template("T", "{{ data.user[data.key] }}")}).compose
    message = compose(draft(item("A", "x", user={}, key="hunter2")))
    assert (message.title, message.body, message.template) == ("A", "x", None)
    assert message.note == (
        "template news@1 failed: news/default.txt, line 2: a value is missing; the plain message was used"
    )
    with pytest.raises(ComposeError, match="line 2: 'user' is missing"):
        compose(draft(item(key="a"), has_own_text=False))
