"""A bar for long work, on a terminal or in a notebook. Elsewhere nothing is shown."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

DELAY = 0.7  # seconds before a bar appears, so that quick work shows none
REFRESH = 0.2  # seconds between updates
_BLANK_OUTPUT = {"text/plain": ""}
_showing = threading.Lock()  # work within work has no bar of its own


@contextmanager
def progress(title: str, total: int | None = None) -> Iterator[Callable[[], None]]:
    """Yields a function that counts one of `total` parts as done. Any thread may call it."""
    in_notebook = _in_notebook()
    is_watched = in_notebook or (sys.stderr and sys.stderr.isatty())
    if not is_watched or not _showing.acquire(blocking=False):
        yield lambda: None
        return
    done: list[None] = []  # a list, since appending is safe from any thread and adding is not
    ended = threading.Event()
    painter = threading.Thread(
        target=lambda: _paint(title, total, done=done, ended=ended, in_notebook=in_notebook),
        daemon=True,
    )
    try:
        painter.start()
        yield lambda: done.append(None)
    finally:
        ended.set()
        painter.join()
        _showing.release()


def _in_notebook() -> bool:
    # IPython is looked up and not imported: a notebook has loaded it already.
    if "ipykernel" not in sys.modules:
        return False
    return hasattr(sys.modules["IPython"].get_ipython(), "kernel")


def _paint(
    title: str, total: int | None, *, done: list[None], ended: threading.Event, in_notebook: bool
) -> None:
    """Keep a bar up to date until the work has ended, and then clear it."""
    if ended.wait(DELAY):
        return
    # Only here, so that quick work does not pay for the import.
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    bar = Progress(
        title,
        BarColumn(),
        TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
        # In a notebook Rich's own display needs ipywidgets, whereas a display handle needs nothing.
        disable=in_notebook,
    )
    task = bar.add_task(title, total=total)
    handle = None
    if in_notebook:
        handle = sys.modules["IPython.display"].display(_BLANK_OUTPUT, raw=True, display_id=True)
    with bar:
        while not ended.is_set():
            bar.update(task, completed=len(done))
            if handle:
                handle.update(bar.make_tasks_table(bar.tasks))
            ended.wait(REFRESH)
    if handle:
        handle.update(_BLANK_OUTPUT, raw=True)
