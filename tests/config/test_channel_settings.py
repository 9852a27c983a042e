"""Settings and addresses of each type. Nothing here opens a socket."""

import json
import subprocess
import sys

import pytest

from tactful.config.channels.urls import is_public
from tactful.model.errors import InvalidInput
from tests.support.channels import settings_of
from tests.support.fakes.mobile import FakeApns, FakeFcm
from tests.support.fakes.webpush import FakePushService

SMTP = {"type": "smtp", "host": "smtp.acme.example", "sender": "hello@acme.example"}
PUSH = {"type": "webpush", "subject": "mailto:ops@acme.example"}
TWILIO = {"type": "twilio", "account_sid": "AC1", "auth_token": "t", "sender": "Acme"}
HOOK, NTFY, APNS = {"type": "webhook"}, {"type": "ntfy"}, FakeApns().table() | {"url": None}
SUBSCRIPTION = FakePushService().address | {"endpoint": "https://push.example/hunter2-hunter2"}


def with_keys(**keys):
    return SUBSCRIPTION | {"keys": SUBSCRIPTION["keys"] | keys}


@pytest.mark.parametrize(
    ("table", "field", "cause"),
    [
        ({}, "type", "is required"),
        ({"type": "webhok"}, "type", "did you mean 'webhook'"),
        ({"type": "email"}, "type", "did you mean 'smtp'"),
        (HOOK | {"secert": "hunter2"}, "secert", "did you mean 'secret'"),
        (HOOK | {"url": "acme.example/hunter2"}, "url", "starts with https://"),
        (HOOK | {"url": "https://acme.example:hunter2/"}, "url", "port"),
        (HOOK | {"secret": "whsec_hunter2!"}, "secret", "base64"),
        (HOOK | {"secret": " "}, "secret", "is empty"),
        (HOOK | {"proxy": "bob:hunter2@proxy.example:3128"}, "proxy", "starts with http://"),
        (HOOK | {"ca_file": "absent.pem"}, "ca_file", "file"),
        (NTFY | {"url": "https://ntfy.example/hunter2/", "to": "hunter2"}, "url", "no topic"),
        (NTFY | {"token": "hunter2\nX: y"}, "token", "one word"),
        (SMTP | {"host": "smtp.acme.example:587"}, "host", "no scheme or port"),
        (SMTP | {"sender": "Acme"}, "sender", "not an email address"),
        (SMTP | {"user": "acme"}, "password", "is required"),
        (SMTP | {"password": "hunter2"}, "user", "is required"),
        (
            SMTP | {"user": "a", "password": "hunter2", "security": "opportunistic"},
            "security",
            "in the clear",
        ),
        (PUSH | {"subject": "ops@acme.example"}, "subject", "mailto:"),
        (PUSH | {"private_key": "hunter2"}, "private_key", "P-256"),
        (TWILIO | {"sender": "555 0100 123 456"}, "sender", "country code"),
        ({"type": "fcm", "credentials": '{"private_key": "hunter2"}'}, "credentials", "service account"),
        ({"type": "fcm", "credentials_file": "hunter2"}, "credentials_file", "cannot be read"),
        (APNS | {"private_key_file": "key.p8"}, "private_key_file", "together with private_key"),
        ({"type": "apprise", "urls": {"ops": "hunter2"}}, "urls.ops", "Apprise URL"),
    ],
)
def test_a_wrong_key_is_named_and_no_secret_is_repeated(table, field, cause):
    with pytest.raises(InvalidInput) as raised:
        settings_of(table)
    assert raised.value.field == field
    assert cause in raised.value.cause
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("keys", "port", "security"),
    [
        ({}, 587, "starttls"),
        ({"port": "465"}, 465, "tls"),
        ({"security": "TLS"}, 465, "tls"),
        ({"port": 465, "security": "starttls"}, 465, "starttls"),
    ],
)
def test_smtp_port_and_security_follow_each_other(keys, port, security):
    settings = settings_of(SMTP | keys)
    assert (settings.chosen_port, settings.chosen_security) == (port, security)


def test_files_are_relative_to_the_configuration(tmp_path):
    credentials = FakeFcm().table()["credentials"].replace("127.0.0.1:0", "oauth.example")
    (tmp_path / "firebase.json").write_text(credentials, "utf-8-sig")
    (tmp_path / "ca.pem").touch()
    settings = settings_of({"type": "fcm", "credentials_file": "firebase.json", "ca_file": "ca.pem"}, tmp_path)
    assert (settings.credentials.get_secret_value(), settings.ca_file) == (credentials, tmp_path / "ca.pem")


@pytest.mark.parametrize(
    ("table", "given", "stored"),
    [
        (HOOK, {"url": " https://acme.example/x "}, "https://acme.example/x"),
        (PUSH, json.dumps(SUBSCRIPTION), {key: SUBSCRIPTION[key] for key in ("endpoint", "keys")}),
        (TWILIO, "+44 (0)20 7946-0000", "+442079460000"),
        (APNS, "<" + "ABABABAB " * 8 + ">", "ab" * 32),
        ({"type": "telegram", "token": "t"}, -100123, "-100123"),
    ],
)
def test_addresses_as_people_paste_them(table, given, stored):
    assert settings_of(table).parse_address(given) == stored


@pytest.mark.parametrize(
    ("table", "address", "cause"),
    [
        (HOOK, "http://acme.example/hunter2", "https://"),
        (HOOK, "https://localhost./hunter2", "public"),
        (HOOK, "https://acme.example@127.0.0.1/hunter2", "public"),
        (HOOK, "https://[::1]/hunter2", "public"),
        (HOOK, "https://acme.example\\@127.0.0.1/hunter2", "backslash"),
        (HOOK, {"url": "https://acme.example", "token": "hunter2"}, '"secret"'),
        (HOOK | {"url": "https://acme.example"}, "https://acme.example/hunter2", "takes no address"),
        (NTFY, "https://ntfy.example/hunter2", "ntfy topic"),
        ({"type": "telegram", "token": "t"}, "-100123:general", "CHAT:TOPIC"),
        (NTFY, "settings", "reserves"),
        (SMTP, "a@example.com, b@example.com", "not an email address"),
        (PUSH, SUBSCRIPTION["endpoint"], "push subscription"),
        (PUSH, SUBSCRIPTION | {"endpoint": "https://permanently-removed.invalid/x"}, "placeholder"),
        (PUSH, with_keys(auth="hunter2"), "keys.auth"),
        (PUSH, with_keys(p256dh="BA" + "A" * 85), "curve"),
        (TWILIO, "020 7946 0000", "country code"),
        (APNS, "hunter2/../x", "hexadecimal"),
        ({"type": "apprise"}, "json://acme.example/hunter2", "URL itself is not accepted"),
    ],
)
def test_a_wrong_address_is_explained(table, address, cause):
    with pytest.raises(ValueError, match=cause) as raised:
        settings_of(table).parse_address(address)
    assert "hunter2" not in str(raised.value)


def test_what_makes_two_addresses_the_same():
    assert settings_of(SMTP).identify("Ada <Ada@Example.com>") == "ada@example.com"
    assert settings_of(PUSH).identify(SUBSCRIPTION) == SUBSCRIPTION["endpoint"]


def test_a_shared_url_is_neither_stored_nor_shown():
    settings = settings_of(HOOK | {"url": "https://bob:hunter2@acme.example/hooks/hunter2?key=hunter2"})
    assert "hunter2" not in settings.shared_address()
    assert settings.describe(settings.shared_address()) == "https://acme.example/…ter2"


def test_which_ip_addresses_are_public():
    private = "0.0.0.0 10.0.0.1 100.64.0.1 127.0.0.1 169.254.0.1 172.16.0.1 192.168.0.1 224.0.0.1 127.1 :: ::1"
    private += " fe80::1 fc00::1 fec0::1 ff0e::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::a00:1 2002:a00:1::"
    assert [ip for ip in private.split() if is_public(ip)] == []
    assert all(map(is_public, ["93.184.216.34", "2606:2800:220:1::1", "64:ff9b::5db8:d822"]))


def test_settings_load_no_transport_and_a_transport_no_other(request):
    program = f"""
import sys
from tests.support.channels import open_channel, settings_of, context
def loaded(): return sorted(sys.modules.keys() & ("pycurl", "aiosmtplib", "cryptography"))
settings = [settings_of(table) for table in {[SMTP, PUSH, HOOK, NTFY]}]
print(loaded())
open_channel(settings[0], context())
print(loaded())
"""
    printed = subprocess.check_output([sys.executable, "-c", program], text=True, cwd=request.config.rootpath)
    assert printed == "[]\n['aiosmtplib']\n"
