import pytest

from tactful.content.email_text import text_part
from tests.content.drafts import composer, draft, item

ONE, TEN = "https://acme.example/1", "https://acme.example/10"


@pytest.fixture
def email(tmp_path):
    return lambda *items, **fields: composer(tmp_path, {}).compose(draft(*items, channel="email", **fields))


def test_each_link_of_a_list_follows_its_item(email):
    message = email(item("A", "a", link=ONE), item("B", link=TEN), item("C", link=ONE), unsubscribe_url="https://u/")
    assert message.body == "• A\na\n\n• B\n\n• C"
    assert text_part(message) == f"• A\na\n{ONE}\n\n• B\n{TEN}\n\n• C\n{ONE}\n\nUnsubscribe: https://u/"


def test_with_no_body_the_title_is_the_words(email):
    assert text_part(email(item("New bill"), unsubscribe_url="https://u/")) == "New bill\n\nUnsubscribe: https://u/"


@pytest.mark.parametrize("body", [ONE, f"Pay ({ONE})", f"See {ONE}.", f"<{ONE}>, please"])
def test_a_link_among_the_words_is_not_repeated(email, body):
    assert text_part(email(item("A", body, link=ONE))) == body


def test_the_start_of_another_link_does_not_count(email):
    assert text_part(email(item("A", TEN, link=ONE))) == f"{TEN}\n\n{ONE}"
