"""Mail through a real Postfix, which listens on loopback and has no service that could relay."""

import email
import email.policy
import os
import shutil
import socket
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from tactful.model.message import Attachment
from tests.support.channels import opened, send
from tests.support.fakes.certificates import ca_file, certificate
from tests.support.fakes.smtp import PASSWORD, USER

MAIN = """
compatibility_level = 3.6
queue_directory = {folder}/queue
data_directory = {folder}/data
maillog_file = {folder}/log
maillog_file_prefixes = {folder}
myhostname = mail.example
mydestination =
alias_maps =
inet_protocols = ipv4
smtpd_peername_lookup = no
smtpd_tls_chain_files = {folder}/tls.pem
smtpd_tls_security_level = encrypt
smtpd_sasl_auth_enable = yes
smtpd_sasl_local_domain = mail.example
cyrus_sasl_config_path = {folder}/sasl
smtpd_client_restrictions = permit_sasl_authenticated, reject
smtpd_relay_restrictions = reject_unauth_destination
virtual_mailbox_domains = example.com
virtual_mailbox_base = {folder}/mail
virtual_mailbox_maps = inline:{{ada@example.com=ada/}}
virtual_uid_maps = static:65534
virtual_gid_maps = static:65534
"""
MASTER = """
127.0.0.1:{port} inet n - n - - smtpd
cleanup unix n - n - 0 cleanup
qmgr unix n - n 300 1 qmgr
tlsmgr unix - - n 1000? 1 tlsmgr
rewrite unix - - n - - trivial-rewrite
bounce unix - - n - 0 bounce
defer unix - - n - 0 bounce
proxymap unix - - n - - proxymap
anvil unix - - n - 1 anvil
virtual unix - n n - - virtual
postlog unix-dgram n - n - 1 postlogd
"""
SASL = "pwcheck_method: auxprop\nauxprop_plugin: sasldb\nsasldb_path: {folder}/logins\nmech_list: PLAIN LOGIN\n"


class Postfix:
    def __init__(self, folder):
        self.folder = folder
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        folder.chmod(0o755)
        for name, owner in ("queue", "root"), ("sasl", "root"), ("mail", "nobody"):
            (folder / name).mkdir()
            shutil.chown(folder / name, owner)
        for name, text in ("main.cf", MAIN), ("master.cf", MASTER), ("sasl/smtpd.conf", SASL):
            (folder / name).write_text(text.format(folder=folder, port=self.port))
            os.utime(folder / name, (0, 0))  # Postfix waits for a file that has only just changed
        certificate().private_key_and_cert_chain_pem.write_to_path(folder / "tls.pem")
        add_login = ["saslpasswd2", "-p", "-c", "-f", folder / "logins", "-u", "mail.example", USER]
        subprocess.run(add_login, input=PASSWORD, text=True, check=True)
        shutil.chown(folder / "logins", "postfix")

    def command(self, word):
        done = subprocess.run(["postfix", "-c", self.folder, word], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr + (self.folder / "log").read_text()

    def wait_for_deliveries(self, count):
        with subprocess.Popen(["tail", "-n+1", "-f", self.folder / "log"], stdout=subprocess.PIPE) as log:
            try:
                for _ in range(count):
                    next(line for line in log.stdout if b"status=sent" in line)
            finally:
                log.terminate()
        files = (self.folder / "mail/ada/new").iterdir()
        return [email.message_from_bytes(file.read_bytes(), policy=email.policy.default) for file in files]

    def table(self):
        login = {"user": USER, "password": PASSWORD, "ca_file": ca_file()}
        return {"type": "smtp", "host": "127.0.0.1", "port": self.port, "sender": "hi@acme.example", **login}


@pytest.fixture(scope="module")
def postfix():
    if not (shutil.which("postfix") and shutil.which("saslpasswd2") and os.geteuid() == 0):
        pytest.skip("needs root, and the packages postfix, sasl2-bin and libsasl2-modules")
    with TemporaryDirectory() as folder:
        postfix = Postfix(Path(folder))
        postfix.command("start")
        try:
            yield postfix
        finally:
            postfix.command("stop")


async def test_mail_reaches_the_mailbox(postfix):
    bill = Attachment("März.pdf", "application/pdf", bytes(range(256)) * 100)
    async with opened(postfix.table()) as channel:
        assert await channel.check() is None
        for n in range(2):
            fields = {"id": f"msg_{n}", "html": "<p>84,20 €</p>", "attachments": [bill]}
            outcome = await send(channel, "Ada <ada@example.com>", "Счёт & Q", "84,20 €\n.\nend", **fields)
            assert outcome.status == "sent"
    mails = postfix.wait_for_deliveries(2)
    assert sorted(mail["Message-ID"] for mail in mails) == ["<msg_0@acme.example>", "<msg_1@acme.example>"]
    assert "ESMTPSA" in mails[0]["Received"]  # with TLS and a login
    assert mails[0]["Subject"] == "Счёт & Q"
    assert mails[0].get_body(["plain"]).get_content() == "84,20 €\n.\nend"
    assert next(mails[0].iter_attachments()).get_content() == bill.content


async def test_refusals_are_told_apart(postfix):
    async with (
        opened(postfix.table()) as channel,
        opened(postfix.table() | {"password": "wrong"}) as stranger,
    ):
        assert (await send(channel, "bob@example.com")).status == "gone"
        assert (await send(channel, "ada@elsewhere.example")).status == "failed"
        assert "check user, password" in await stranger.check()
