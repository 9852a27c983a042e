from pathlib import Path

import pytest

from tactful import ConfigError
from tactful.config import load_settings

HOOK = '[channels.hook]\ntype = "webhook"\nurl = "https://example.com"\n'


def load(text, encoding="utf-8", path="tactful.toml"):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_bytes(text.encode(encoding))
    return load_settings(path)


def test_an_empty_file_gives_the_defaults(tmp_path):
    settings = load("")
    topic = settings.topics.get("any")
    assert (settings.database, settings.lease, settings.off) == (f"sqlite:///{tmp_path}/tactful.db", 30, False)
    assert (settings.timezone, settings.digest_at, settings.digest_day) == ("UTC", "00:00", "monday")
    assert (topic.channels, topic.batch, topic.batch_max_items) == (["inbox", "desktop", "sound"], 5, 1000)
    assert (topic.keep_read, topic.keep) == (30 * 86400, 365 * 86400)


def test_the_argument_beats_the_variable_which_beats_the_working_directory(monkeypatch):
    for name, locale in ("tactful", "de"), ("named", "fr"), ("given", "es"):
        load(f'locale = "{locale}"', path=f"{name}.toml")
    monkeypatch.setenv("NOTIFY_WEBHOOK_URL", "https://example.com")
    assert (load_settings().locale, load_settings().channels) == ("de", {})
    monkeypatch.setenv("TACTFUL_CONFIG", "named.toml")
    assert (load_settings().locale, load_settings("given.toml").locale) == ("fr", "es")


def test_a_named_file_must_exist(monkeypatch):
    monkeypatch.setenv("TACTFUL_CONFIG", "gone.toml")
    with pytest.raises(ConfigError, match=r"gone\.toml: No such file"):
        load_settings()


def test_paths_are_relative_to_the_file_and_the_variable_overrides_the_database(tmp_path, monkeypatch):
    settings = load('database = "sqlite:///data/a.db"', path="etc/tactful.toml")
    assert (settings.database, settings.templates) == (
        f"sqlite:///{tmp_path}/etc/data/a.db",
        tmp_path / "etc/templates",
    )
    monkeypatch.setenv("TACTFUL_DATABASE", "postgres+psycopg://db/app")
    assert load('database = "${NOT_SET}"').database == "postgresql://db/app"
    assert load_settings("tactful.toml", "b.db").database == f"sqlite:///{tmp_path}/b.db"


def test_variables_fill_any_string_once(monkeypatch):
    monkeypatch.setenv("WHO", 'a"${WHO}')
    monkeypatch.setenv("WAIT", "90")
    topic = load('[topics.a]\ncopy_to = ["x-${WHO}", "$WHO"]\nbatch = "${WAIT}"').topics.get("a")
    assert (topic.copy_to, topic.batch) == (['x-a"${WHO}', "$WHO"], 90)


def test_a_file_saved_on_windows_is_the_same_and_utf_16_is_named():
    assert load('digest_at = 08:30:00\r\n[topics.a]\r\nlabel = "Café"\r\n', "utf-8-sig").topics.labels() == {
        "a": "Café"
    }
    with pytest.raises(ConfigError, match="save it as UTF-8"):
        load("lease = 5", "utf-16")


def test_a_channels_type_takes_any_letter_case():
    assert load(HOOK.replace("webhook", "WebHook")).channels["hook"].type == "webhook"


def test_each_key_is_looked_up_through_via_then_the_pattern_then_the_next():
    topics = load(
        HOOK
        + """[topics]
        "*" = { batch = 1, expires = 1, presence = true, via.hook = { batch = 2, expires = 2, digest = "daily" } }
        "a.*" = { batch = 3, via.hook.batch_max_items = 3 }
        "a.b" = { presence = false, batch_max_items = 4, via.hook.batch = 0 }"""
    ).topics

    def values(*where):
        topic = topics.get(*where)
        return topic.batch, topic.expires, topic.presence, topic.batch_max_items, topic.digest

    assert values("a", "inbox") == (1, 1, 120, 1000, "off")
    assert values("a.x.y", "hook") == (3, 2, 120, 3, "daily")
    assert values("a.b", "hook") == (0, 2, 0, 4, "daily")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('timzone = "UTC"', "timzone: unknown key; did you mean 'timezone'?"),
        ("[topic.a]", "topic: unknown key; did you mean 'topics'?"),
        ("[topics.a]\nbach = 5", "topics.\"a\".bach: unknown key; did you mean 'batch'?"),
        (HOOK + "[topics.a]\nvia.hook.enable = true", "via.hook.enable: unknown key; did you mean 'enabled'?"),
        (HOOK + "secrte = 1", "channels.hook.secrte: unknown key; did you mean 'secret'?"),
        ('[amqp]\nurl = "amqp://x"\nqeue = "q"', "amqp.qeue: unknown key; did you mean 'queue'?"),
        ('app_url = "${NOT_SET}"', "app_url: the environment variable NOT_SET is not set"),
        ('app_url = "example.com"', "app_url: should be a URL"),
        ('timezone = "Mars/Olympus"', "timezone: 'Mars/Olympus' is not a known time zone"),
        pytest.param("#" * 2_000_001, "is longer than 2,000,000 characters", id="long"),
        pytest.param("a." * 500_000 + "b = 1", "more than 32 dotted parts", id="dotted key"),
        pytest.param("[" + "'a' . " * 100_000 + "b]", "more than 32 dotted parts", id="dotted table"),
        pytest.param("a = " + "[" * 100 + "]" * 100, "is nested too deeply", id="nested"),
        ('[topics."é"]\n[topics."e\u0301"]', "comes twice, in spellings that look alike"),
        (HOOK + "retry = 3", "channels.hook.retry: should be a list"),
        (HOOK + 'ca_file = "none.pem"', "channels.hook.ca_file: there is no such file"),
        ("lease = 0", "lease: should be greater"),
        ('database = "mysql://me:hunter2@db/app"', "database: should be"),
        ('database = "sqlite:///:memory:"', "database: needs a file"),
        ("\nlease = 30s", "line 2"),
        ("channels = 1", "channels: should be an object"),
        ('[channels.inbox]\ntype = "webhook"', "channels.inbox: this name is built in"),
        ('[channels.mail]\ntype = "email"', "did you mean 'smtp'?"),
        ("[topics.chat.message]\nbatch = 0", 'needs quotes: [topics."chat.message"]'),
        ('[topics."news "]', "has a space before or after"),
        ('[topics."*.new"]', "is not a pattern"),
        (HOOK + '[topics.a]\nchannels = ["hok"]', "topics.\"a\".channels: no channel is named 'hok'; did you mean"),
        ("[topics.a]\nvia.sms.batch = 0", "no channel is named 'sms'"),
        ('[topics.a]\nbatch = "soon"', "topics.\"a\".batch: 'soon' is not a duration"),
        ("[topics.a]\nbatch_max_items = 0", "batch_max_items: should be greater"),
        ('[topics.a]\ngroup_by = "actor"', "group_by: 'actor' should be"),
        ("[topics.a]\nmandatory = true", 'topics."a".channels: a mandatory topic must list its channels'),
        ('[topics]\n"*".channels = ["inbox"]\na.mandatory = true', "a mandatory topic must list its channels"),
    ],
)
def test_a_mistake_is_named_with_its_file_and_key(text, expected):
    with pytest.raises(ConfigError, match=r"^tactful\.toml: ") as refused:
        load(text)
    assert expected in str(refused.value)
    assert "hunter2" not in str(refused.value)


def test_a_step_that_escalates_to_nobody_is_refused():
    with pytest.raises(ConfigError, match=r"escalate\[0\]\.to: is empty"):
        load_settings({"topics": {"alert": {"escalate": [{"after": "5m", "to": []}]}}})


def test_one_string_stands_for_a_list_of_one():
    hook = load(HOOK + 'staging_allow = "*@acme.example"\nretry = "5m"').channels["hook"]
    assert (hook.staging_allow, hook.retry) == (("*@acme.example",), (300,))
