import pytest

from tactful import Tactful
from tactful.config import load_settings
from tests.support.fakes.http import HttpRecorder

HOOK = {"NOTIFY_WEBHOOK_URL": "https://example.com/hook"}
NTFY = {"NTFY_TOPIC": "ops", "NTFY_URL": "https://ntfy.example.com"}
SMTP = {"SMTP_HOST": "smtp.example.com", "SMTP_FROM": "app@example.com", "SMTP_TO": "ops@example.com"}
LOGIN = {"SMTP_USER": "app", "SMTP_PASS": "hunter2"}


@pytest.fixture
def environment(monkeypatch):
    def load(variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        return load_settings()

    return load


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, []),
        (SMTP | NTFY | HOOK, ["webhook"]),
        (SMTP | NTFY | {"NOTIFY_WEBHOOK_URL": " ", "NOTIFY_CHANNEL": ""}, ["ntfy"]),
        (SMTP | HOOK | {"NOTIFY_CHANNEL": " SMTP "}, ["smtp"]),
        (HOOK | {"NOTIFY_CHANNEL": "Off"}, []),
        (HOOK | {"SMTP_HOST": "a block that is not used may be incomplete"}, ["webhook"]),
    ],
)
def test_one_block_is_chosen(environment, variables, expected):
    settings = environment(variables)
    assert (list(settings.channels), settings.off, settings.broken) == (expected, not expected, None)


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, (587, "opportunistic")),
        (LOGIN, (587, "starttls")),
        ({"SMTP_PORT": "465", "SMTP_SECURE": ""}, (465, "tls")),
        ({"SMTP_PORT": "465", "SMTP_SECURE": "false"} | LOGIN, (465, "starttls")),
        ({"SMTP_PORT": " 2525", "SMTP_SECURE": "TRUE"}, (2525, "tls")),
        ({"SMTP_PORT": "", "SMTP_SECURE": "1"}, (465, "tls")),
    ],
)
def test_smtp_security_follows_the_port_the_flag_and_the_login(environment, variables, expected):
    smtp = environment(SMTP | variables).channels["smtp"]
    assert (smtp.chosen_port, smtp.chosen_security) == expected


def test_the_owner_the_links_and_the_database(environment, tmp_path):
    to = '"Doe, Jo" <jo@example.com>, ops@example.com; kim@example.com,'
    settings = environment(SMTP | {"SMTP_TO": to, "APP_BASE_URL": "https://app.example.com"})
    assert settings.owner_addresses == {"smtp": ['"Doe, Jo" <jo@example.com>', "ops@example.com", "kim@example.com"]}
    assert (settings.app_url, settings.database) == (
        "https://app.example.com",
        f"sqlite:///{settings.folder}/tactful.db",
    )
    assert settings.folder != tmp_path
    assert environment({"TACTFUL_DATABASE": "sqlite:///own.db"}).database == f"sqlite:///{tmp_path}/own.db"


@pytest.mark.parametrize(
    ("variables", "name"),
    [
        ({"NOTIFY_CHANNEL": "pigeon"}, "NOTIFY_CHANNEL"),
        (HOOK | {"NOTIFY_CHANNEL": "ntfy"}, "NTFY_TOPIC"),
        ({"NOTIFY_WEBHOOK_URL": "example.com/hunter2"}, "NOTIFY_WEBHOOK_URL"),
        (HOOK | {"NOTIFY_WEBHOOK_SECRET": "whsec_hunter2!"}, "NOTIFY_WEBHOOK_SECRET"),
        (HOOK | {"APP_BASE_URL": "example.com"}, "APP_BASE_URL"),
        (NTFY | {"NTFY_TOPIC": "hunter2/x"}, "NTFY_TOPIC"),
        (SMTP | {"SMTP_FROM": ""}, "SMTP_FROM"),
        (SMTP | {"SMTP_TO": ","}, "SMTP_TO"),
        (SMTP | {"SMTP_PORT": "smtp"}, "SMTP_PORT"),
        (SMTP | {"SMTP_SECURE": "maybe"}, "SMTP_SECURE"),
        (SMTP | {"SMTP_PASS": "hunter2"}, "SMTP_USER"),
        ({"TACTFUL_DATABASE": "mysql://me:hunter2@db/app"}, "TACTFUL_DATABASE"),
    ],
)
def test_a_broken_block_is_logged_by_name_and_does_not_raise(environment, caplog, variables, name):
    environment(variables)
    with Tactful(inline=True) as app:
        result = app.notify_new("bills", [])
    assert name in caplog.records[0].message
    assert name in result.error
    assert "hunter2" not in caplog.text


@pytest.mark.parametrize(("meanwhile", "expected"), [({"NOTIFY_WEBHOOK_URL": "nonsense"}, ["A", "B"]), ({}, ["B"])])
def test_what_came_while_broken_goes_once_mended_and_what_came_while_off_never(environment, meanwhile, expected):
    environment(meanwhile)
    with Tactful(inline=True) as app:
        app.notify("news", to="owner", title="A")
    with HttpRecorder() as server:
        environment({"NOTIFY_WEBHOOK_URL": server.url})
        with Tactful(inline=True) as app:
            app.notify("news", to="owner", title="B")
            assert app.inbox("owner").unread == 2
    assert [item["title"] for each in server.received for item in each.json["data"]["items"]] == expected
