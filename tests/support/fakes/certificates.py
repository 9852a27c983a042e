"""A private certificate authority, and a certificate from it for loopback."""

import ssl
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import trustme


@cache
def _authority():
    authority, folder = trustme.CA(), TemporaryDirectory(prefix="tactful-ca-")
    authority.cert_pem.write_to_path(Path(folder.name, "ca.pem"))
    return authority, folder


def ca_file():
    return str(Path(_authority()[1].name, "ca.pem"))


def certificate(*names):
    return _authority()[0].issue_cert(*(names or ("127.0.0.1", "localhost")))


def server_tls(*names):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    certificate(*names).configure_cert(context)
    return context
