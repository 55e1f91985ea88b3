"""Repaints a run as it goes, at a pace that leaves the machine to the run."""

import contextvars
import threading
import time
from collections.abc import Callable

from sqlmagic_models.core.events import Event, RunStarted
from sqlmagic_models.frontends.views.run_progress import RunProgress

# The browser often shares the machine, so the longer a run has gone on, the less it is painted.
_SHORTEST_PAUSE, _LONG_PAUSE = 0.25, 1.0
# A pause lasts at least this many times as long as the painting before it.
_PAUSE_FACTOR = 60

Paint = Callable[[RunProgress], None]


class LiveProgress:
    """An event listener. When the first run starts, `begin` may return a function to paint it."""

    def __init__(
        self, run_progress: RunProgress, begin: Callable[[RunProgress], Paint | None]
    ) -> None:
        self._run_progress, self._begin = run_progress, begin
        self._lock, self._stopped = threading.Lock(), threading.Event()
        self._thread: threading.Thread | None = None
        self._has_news = False

    def __call__(self, event: Event) -> None:
        is_first = isinstance(event, RunStarted) and not self._run_progress.began
        with self._lock:
            self._run_progress(event)
            self._has_news = True
        if is_first and (paint := self._begin(self._run_progress)):
            # The kernel keeps in context variables which cell an output belongs to.
            context = contextvars.copy_context()
            self._thread = threading.Thread(target=context.run, args=[self._repaint, paint])
            self._thread.start()

    def stop(self) -> RunProgress:
        self._stopped.set()
        if self._thread:
            self._thread.join()
        self._run_progress.end()
        return self._run_progress

    def _repaint(self, paint: Paint) -> None:
        pause, began = _SHORTEST_PAUSE, time.monotonic()
        painted = began
        while not self._stopped.wait(pause):
            if self._has_news or time.monotonic() - painted >= _LONG_PAUSE:  # its clocks move on
                start, painted = time.thread_time(), time.monotonic()
                with self._lock:
                    run_progress, self._has_news = self._run_progress.copy(), False
                paint(run_progress)
                cost, age = time.thread_time() - start, painted - began
                pause = max(_SHORTEST_PAUSE, min(_LONG_PAUSE, age / 2), _PAUSE_FACTOR * cost)
