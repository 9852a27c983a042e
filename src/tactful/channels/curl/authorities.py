"""The certificate authorities that libcurl is to trust: those that Python's `ssl` would, and a channel's own."""

import os
import re
import ssl
import weakref
from pathlib import Path
from tempfile import NamedTemporaryFile

from tactful.channels.tls import tls_context

_CERTIFICATE = re.compile(rb"-----BEGIN [A-Z ]*CERTIFICATE-----[^-]+-----END [A-Z ]*CERTIFICATE-----")


class Authorities:
    """One PEM file, since libcurl parses any other source anew for each connection.

    `path` is `None` where the system has no authorities, which leaves the choice to libcurl.
    """

    def __init__(self, ca_file: Path | None) -> None:
        system = ssl.get_default_verify_paths()
        files = [Path(system.cafile)] if system.cafile else []
        # A system's own folder repeats its file, so the folder is read only if it may hold more.
        if system.capath and (not files or system.openssl_capath_env in os.environ):
            files += filter(Path.is_file, Path(system.capath).glob("????????.[0-9]"))
        if ca_file is not None:
            tls_context(ca_file)  # raises if the file holds no certificate
            files.append(ca_file)
        self.path = os.fsencode(files[0]) if files else None
        if len(files) > 1:
            certificates = {each for file in files for each in _CERTIFICATE.findall(file.read_bytes())}
            with NamedTemporaryFile(prefix="tactful-", suffix=".pem", delete=False) as bundle:
                bundle.write(b"\n".join([*certificates, b""]))
            weakref.finalize(self, _remove, Path(bundle.name), os.getpid())
            self.path = os.fsencode(bundle.name)


def _remove(bundle: Path, owner: int) -> None:
    if os.getpid() == owner:  # a forked child leaves its parent's file alone
        bundle.unlink(missing_ok=True)
