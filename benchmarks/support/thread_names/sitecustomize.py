"""With this folder on PYTHONPATH, each thread tells Linux its Python name, which /proc then shows."""

import sys
import threading
from pathlib import Path


def _name_thread(*_: object) -> None:
    sys.setprofile(None)
    Path("/proc/thread-self/comm").write_text(threading.current_thread().name[:15])


threading.setprofile(_name_thread)
