"""Serves the docs site to this machine, and nothing else of the folder that it lies in."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, BinaryIO

from sqlmagic_models.core.errors import SqlmagicError

_HOST = "127.0.0.1"
# A page elsewhere can point its own name at this machine, and would then be let in as that name.
_OWN_NAMES = (_HOST, "localhost")


@contextmanager
def serving(index: Path, assets: Sequence[Path], ports: Sequence[int]) -> Iterator[str]:
    """Gives the address, on the first of `ports` that is free. Port 0 is any."""
    with _listening(_handler(index, assets), ports) as server:
        threading.Thread(target=server.serve_forever, args=[0.1], daemon=True).start()
        try:
            yield f"http://{_HOST}:{server.server_port}/"
        finally:
            server.shutdown()


def _listening(handler: Any, ports: Sequence[int]) -> ThreadingHTTPServer:
    for port in ports:
        try:
            return ThreadingHTTPServer((_HOST, port), handler)
        except OSError as error:
            cause = error.strerror
    raise SqlmagicError(
        f"Cannot listen on port {port}: {cause}.", hint="Give another --port, or leave it out."
    )


def _handler(index: Path, assets: Sequence[Path]) -> type[SimpleHTTPRequestHandler]:
    class Handler(SimpleHTTPRequestHandler):
        def __init__(self, *args: Any) -> None:
            with suppress(ConnectionError):  # the browser has moved on
                super().__init__(*args, directory=str(index.parent))

        def send_head(self) -> BinaryIO | None:
            if self.headers.get("Host", "").partition(":")[0] not in _OWN_NAMES:
                self.send_error(HTTPStatus.FORBIDDEN)
            elif self._is_of_site():
                return super().send_head()
            else:
                self.send_error(HTTPStatus.NOT_FOUND)
            return None

        def _is_of_site(self) -> bool:
            path = Path(self.translate_path(self.path))
            if path in (index, index.parent):
                return index.is_file()
            return path.is_file() and any(path.resolve().is_relative_to(each) for each in assets)

        def end_headers(self) -> None:
            self.send_header("Cache-Control", "no-store")  # it may be written again at any time
            super().end_headers()

        def log_message(self, format: str, *args: Any) -> None:
            """In a kernel, the log would land in whichever cell ran last."""

    return Handler
