import re
import time
from pathlib import Path

from tactful import Tactful
from tests.support.fakes.smtp import FakeSmtp


def findings(result, status):
    return {each["part"]: each["text"] for each in result.json if each["status"] == status}


def test_init_writes_a_file_that_loads_and_never_overwrites(run, refused, monkeypatch):
    run("init")
    file = Path("tactful.toml")
    assert Tactful().settings.digest_at == "08:00"
    uncommented = re.sub(r"(?m)^# (\[|\w+ = )", r"\1", file.read_text())
    file.write_text(uncommented)
    monkeypatch.setenv("SMTP_PASS", "password")
    monkeypatch.setenv("HOOK_SECRET", "a-secret-that-is-long-enough")
    assert list(Tactful().settings.channels) == ["email", "phone", "hook"]
    assert refused("init") == "tactful.toml exists already, and is left as it is"
    assert file.read_text() == uncommented


def test_init_elsewhere_suggests_a_command_that_finds_the_file(run):
    assert "doctor --send owner --config 'my site/a.toml'`" in run("init", "--config", "my site/a.toml").out


def test_doctor_sends_nothing_unless_asked(run, configure, database_url):
    with FakeSmtp("starttls", login=True) as smtp:
        configure(f'database = "{database_url}"', email=smtp.table() | {"to": smtp.address})
        healthy = run("doctor", "--json")
        assert list(findings(healthy, "ok")) == ["config", "database", "messages", "templates", "channel email"]
        assert list(findings(healthy, "warning")) == ["workers"]
        assert "ada has no address" in run("doctor", "--send", "ada", status=1).out
        assert smtp.received == []
        assert f"sent to {smtp.address}" in run("doctor", "--send", "owner").out
        smtp.trouble("permanent")
        assert "Relaying denied" in run("doctor", "--send", "owner", status=1).out
    assert [each.title for each in smtp.received] == ["Test from Tactful"]


def test_a_test_goes_to_one_recipient(refused, hook):
    assert "names a group" in refused("doctor", "--send", "group:admins")
    assert hook.requests == []


def test_doctor_finds_a_wrong_login_and_keeps_it_secret(run, configure):
    with FakeSmtp("starttls", login=True) as smtp:
        configure(email=smtp.table() | {"password": "not-the-password"})
        out = run("doctor", status=1).out
    assert re.search("fault +channel email.*535.*\n +To mend: check .channels.email.", out)
    assert "not-the-password" not in out


def test_doctor_gives_up_on_a_channel_that_hangs(run, configure, hook):
    configure(hook=hook.channel | {"timeout": 1})
    hook.trouble("silent")
    assert (
        findings(run("doctor", "--send", "ada", "--json", status=1), "fault")["test on hook"] == "no answer within 1 s"
    )


def test_doctor_finds_stranded_messages_and_missing_templates(run, configure, hook):
    configure('[topics."*"]\ndigest = "weekly"', hook=hook.channel)
    run("send", "Hi")
    configure('[topics.news]\ntemplate = "news@2"')
    assert findings(run("doctor", "--json", status=1), "fault") == {
        "messages": "1 waiting on the channel hook, which is no longer configured",
        "templates": """topics."news" uses news@2, but no template is named 'news'""",
    }


def test_doctor_reports_a_bad_file_or_database(run, write):
    write("tactful.toml", "lease = true")
    assert list(findings(run("doctor", "--json", status=1), "fault")) == ["config"]
    write("tactful.toml", 'database = "sqlite:///tactful.toml"')
    assert list(findings(run("doctor", "--json", status=1), "fault")) == ["database"]


def test_migrate_sets_up_and_copies(run, hook, postgres_url, monkeypatch):
    assert "up to date" in run("migrate").out
    assert Path("tactful.db").exists()
    run("send", "Hi", "--queue", "--severity", "critical")
    assert "Copied" in run("migrate", "--copy-to", postgres_url).out
    monkeypatch.setenv("TACTFUL_DATABASE", postgres_url)
    run("worker", "--once")
    assert hook.titles() == ["Hi"]


def test_cleanup(run, configure):
    configure()
    with Tactful(clock=lambda: time.time() - 400 * 86400, inline=True) as app:
        app.notify("news", to="ada")
    foretold = run("cleanup", "--dry-run", "--json").json
    assert foretold["notifications"] == 1
    assert run("cleanup", "--json").json["notifications"] == 1
    assert re.search("notifications +0", run("cleanup").out)
