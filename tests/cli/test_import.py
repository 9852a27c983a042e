import os
import pty
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from tactful import Tactful

HEADER = "id,name,timezone,groups,email,sms\n"
CLEAN = HEADER + '007,Zoë,Europe/Berlin,"ops,admins",zoe@example.com,+4915112345678\nbob,,,,,\n'
SAME_AS_CLEAN = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t").replace("ops\t", "ops,"),
    "mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "headings": CLEAN.replace(HEADER, ' ID , "Name",Time Zone,Group,E-Mail,SMS,\n'),
    "title": 'Our "people,,,\n\nsep=,\n' + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n,,,,,\n\n"),
    "repeated header": CLEAN.replace("bob", HEADER + "bob"),
    "kept as text": CLEAN.replace("007", '="007"').replace("+49151", "'+49 151 "),
    "loose values": CLEAN.replace("Europe/Berlin", " europe/berlin ").replace('"ops,admins"', "ops; admins"),
    "JSON Lines": '\n{"ID": " 007 ", "name": "Zoë", "timezone": "Europe/Berlin", "groups": "ops, admins", '
    '"email": "zoe@example.com", "addresses": {"sms": "+4915112345678"}}\n{"id": "bob", "email": ""}',
}


@pytest.fixture(autouse=True)
def _channels(configure):
    sms = {"type": "twilio", "account_sid": "AC" + "0" * 32, "auth_token": "token", "sender": "+15550100000"}
    configure(email={"type": "smtp", "host": "127.0.0.1", "sender": "a@acme.example"}, sms=sms)


def profile(id):
    with Tactful() as app:
        return app.get_recipient(id)


@pytest.mark.parametrize("form", SAME_AS_CLEAN)
def test_files_as_people_save_them(run, write, form):
    done = run("import", write("people", SAME_AS_CLEAN[form]))
    assert (done.out, done.err) == ("Imported 2 recipients, with 2 addresses, in 2 groups.\n", "")
    zoe = profile("007")
    assert (zoe.name, zoe.timezone, sorted(zoe.groups)) == ("Zoë", "Europe/Berlin", ["admins", "ops"])
    assert zoe.addresses == {"email": ["zoe@example.com"], "sms": ["+4915112345678"]}


@pytest.mark.parametrize("options", [[], ["--dry-run"]])
@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("eve,,Europe/Berln,,,", "timezone: 'Europe/Berln' is not a known time zone; did you mean"),
        ("eve,,,,,015112345678", "sms: '015112345678' is not a phone number"),
        (",Eve,,,,", "id: is required"),
        ("bob,Bob,,,,", "id: 'bob' is on line 3 too"),
        ("1.23457E+11,,,,,", "id: '1.23457E+11' is a number that a spreadsheet rounded"),
        ("eve,Doe, Eve,,,,+15550100123", "has 7 cells for 6 columns"),
        ('eve,"Eve,,,,\nida,,,,,', "is not valid CSV"),
        ("2 people", "has one cell, '2 people', where the header has 6"),
        ("Total,2,,,,", "'Total' looks like a row of totals"),
        ("Subtotal:,2 people,,,1,1\neve,,,,,", "'Subtotal:' looks like a row of totals"),
        ("Exported on 4 January,,,,,\nPage 1 of 1,,,,,", "'Exported on 4 January' looks like a note below the table"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_stored(refused, write, row, cause, options):
    assert refused("import", write("people.csv", CLEAN, row), *options).startswith(f"people.csv, line 4: {cause}")
    assert profile("007") is None


@pytest.mark.parametrize(("encoding", "line"), [("cp1252", 2), ("utf-16", 1), ("utf-16-le", 1)])
def test_other_encodings_are_not_guessed(refused, encoding, line):
    Path("people.csv").write_bytes(CLEAN.encode(encoding))
    assert refused("import", "people.csv").startswith(f"people.csv, line {line}: is not UTF-8 text")


def test_a_column_is_never_dropped_silently(run, refused, write):
    assert "did you mean 'email'?" in refused("import", write("people.csv", "id,emial\nada,ada@example.com"))
    assert "no heading" in refused("import", write("people.csv", ",id\n0,ada"))
    assert "no header with a column named id" in refused("import", write("people.csv", "ada,Ada"))
    run("import", write("people.csv", ",id,Shoe size\n0,ada,39"), "--ignore", "shoe size", "--ignore", "")
    assert profile("ada")


@pytest.mark.parametrize(
    "rows", ["ada,\ntotal,Tom Otal", "ada,\nroom 1,\nbob,", "room 1,\nroom 2,", "ada,\nroom 1,Lab"]
)
def test_people_who_resemble_a_footer(run, write, rows):
    assert run("import", write("people.csv", "id,name\n", rows), "--json").json["recipients"] == rows.count(",")


def test_an_empty_file_is_taken_for_a_failed_export(refused, write):
    assert refused("import", write("people.csv", "\n")) == "people.csv: is empty"


def test_a_dry_run_stores_nothing(run, write):
    totals = run("import", write("people.csv", CLEAN), "--dry-run", "--json").json
    assert (totals, profile("007")) == ({"recipients": 2, "addresses": 2, "groups": 2, "stored": False}, None)


def test_an_empty_cell_changes_nothing_and_a_cell_may_hold_several_addresses(run, write):
    run("import", write("people.csv", CLEAN))
    run("import", write("people.csv", "id,name,email\n007,,a@example.com; b@example.com"))
    assert (profile("007").name, profile("007").addresses["email"]) == ("Zoë", ["a@example.com", "b@example.com"])


def test_a_terminal_gets_a_progress_bar(write):
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "tactful", "import", write("people.csv", CLEAN)]
    with subprocess.Popen(command, stderr=terminal, env=os.environ | {"TERM": "xterm"}):
        os.close(terminal)
        shown = b""
        with suppress(OSError):  # Linux's way to say that the other end has closed
            while chunk := os.read(screen, 4096):
                shown += chunk
    os.close(screen)
    assert b"Storing" in shown
    assert b"2/2" in shown
