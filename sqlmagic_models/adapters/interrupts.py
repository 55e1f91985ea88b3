"""Steps that an interrupt must not cut in two, such as closing a file or starting a thread."""

import signal
import threading
from collections.abc import Callable


def uninterrupted[Value](step: Callable[[], Value]) -> Value:
    """An interrupt takes effect once `step` is done. A second one does not wait."""
    usual = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(usual):
        return step()
    was_interrupted = False

    def put_off(*_: object) -> None:
        nonlocal was_interrupted
        was_interrupted = True
        signal.signal(signal.SIGINT, usual)

    signal.signal(signal.SIGINT, put_off)
    try:
        return step()
    finally:
        signal.signal(signal.SIGINT, usual)
        if was_interrupted:
            signal.raise_signal(signal.SIGINT)
