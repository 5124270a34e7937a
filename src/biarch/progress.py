"""A bar for long work, on a terminal or in a notebook. Elsewhere, and for quick work, nothing is shown."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

DELAY, REFRESH = 0.7, 0.2  # seconds
_showing = threading.Lock()  # work within work has no bar of its own


@contextmanager
def progress(title: str, total: int | None = None) -> Iterator[Callable[[], None]]:
    """Yields a function that counts one of `total` parts as done. Any thread may call it."""
    done: list[None] = []
    in_notebook = "ipykernel" in sys.modules and hasattr(
        sys.modules["IPython"].get_ipython(), "kernel"
    )
    if not (in_notebook or (sys.stderr and sys.stderr.isatty())) or not _showing.acquire(
        blocking=False
    ):
        yield lambda: None
        return
    ended = threading.Event()
    painter = threading.Thread(
        target=_paint, args=(title, total, done, ended, in_notebook), daemon=True
    )
    try:
        painter.start()
        yield lambda: done.append(None)
    finally:
        ended.set()
        painter.join()
        _showing.release()


def _paint(
    title: str, total: int | None, done: list[None], ended: threading.Event, in_notebook: bool
) -> None:
    if ended.wait(DELAY):
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    console = Console(stderr=True)
    options = {
        "transient": True,
        "redirect_stdout": False,
        "redirect_stderr": False,
        "disable": in_notebook,
    }
    bar = Progress(title, BarColumn(), TimeElapsedColumn(), console=console, **options)  # type: ignore[arg-type]
    task = bar.add_task(title, total=total)
    # Rich's own live display needs ipywidgets in a notebook, whereas a display handle needs nothing.
    cell: Any = (
        sys.modules["IPython.display"].display({"text/plain": ""}, raw=True, display_id=True)
        if in_notebook
        else None
    )
    with bar:
        while not ended.is_set():
            bar.update(task, completed=len(done))
            if cell:
                cell.update(bar.make_tasks_table(bar.tasks))
            ended.wait(REFRESH)
    if cell:
        cell.update({"text/plain": ""}, raw=True)
