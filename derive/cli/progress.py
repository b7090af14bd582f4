"""What the command shows while it works, on standard error."""

import sys
import threading
import time
from collections.abc import Callable
from typing import Any, Self

PATIENCE, FRAME = 1.0, 0.1  # seconds before the bar appears, and between its frames
WIDTH = 24
TOLD_RISES = 3


class Bar:
    """A progress bar that appears only on a terminal, and only if the work is long."""

    def __init__(self, task: str) -> None:
        self.task = task
        self.share: float | None = None  # of the task that is done, if that is known
        self._shown = 0
        self._lock, self._done = threading.Lock(), threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self) -> Self:
        if sys.stderr.isatty():
            self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        with self._lock:
            self._show("")

    def say(self, text: str, *, err: bool = True) -> None:
        """Print lines above the bar."""
        with self._lock:
            self._show("")
            print(text, file=sys.stderr if err else sys.stdout, flush=True)

    def _run(self) -> None:
        begun, pause = time.monotonic(), PATIENCE
        while not self._done.wait(pause):
            seconds, pause = time.monotonic() - begun, FRAME
            if self.share is None:
                filled = " " * (int(seconds / FRAME) % (WIDTH - 2)) + "###"
            else:
                filled = "#" * round(self.share * WIDTH)
            with self._lock:
                if not self._done.is_set():
                    self._show(f"[{filled:<{WIDTH}}] {seconds:.0f} s  {self.task}")

    def _show(self, line: str) -> None:
        if line or self._shown:
            sys.stderr.write(f"\r{line:<{self._shown}}\r")
            sys.stderr.flush()
        self._shown = len(line)


class EpochLog:
    """A callback for descent that reports the loss as it goes, and when it rises.

    Without `every`, it reports epochs 1 to 10, then 20, 30, ..., 100, 200, ...
    """

    def __init__(
        self,
        bar: Bar,
        figures: Callable[[Any], str],
        epochs: int | None,
        every: int | None,
    ) -> None:
        self._bar, self._figures = bar, figures
        self._epochs, self._every = epochs, every
        self._last, self._rises = float("inf"), 0

    def __call__(self, progress: Any) -> None:
        epoch, rose = progress.iteration, progress.loss > self._last
        self._last, self._rises = progress.loss, self._rises + rose
        self._bar.task = f"epoch {epoch}, loss {progress.loss:.6g}"
        self._bar.share = epoch / self._epochs if self._epochs else None
        every = self._every or 10 ** (len(str(epoch)) - 1)
        due = epoch % every == 0 or epoch in (1, self._epochs)
        if due or (rose and self._rises <= TOLD_RISES):
            line = f"epoch {epoch:>5}: {self._figures(progress)}"
            self._bar.say(line + "; the loss rose" * rose)
