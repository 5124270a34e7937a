import io
import sys
import threading
from types import SimpleNamespace

from biarch import progress


class Terminal(io.StringIO):
    shown = threading.Event()

    def isatty(self):
        return True

    def write(self, text):
        if "Working" in text:
            self.shown.set()
        return super().write(text)


def test_long_work_shows_on_a_terminal_and_quick_work_does_not(monkeypatch):
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(progress, "DELAY", 60)
    with progress.progress("Working"):
        pass
    assert terminal.getvalue() == ""
    monkeypatch.setattr(progress, "DELAY", 0)
    with progress.progress("Working", 2) as advance, progress.progress("Inner"):
        advance()
        assert terminal.shown.wait(30)
    assert "Inner" not in terminal.getvalue()


def test_a_notebook_gets_a_bar_that_is_then_cleared(monkeypatch):
    updates, shown = [], threading.Event()
    handle = SimpleNamespace(
        update=lambda content, raw=False: (updates.append(content), shown.set())
    )
    monkeypatch.setitem(sys.modules, "ipykernel", SimpleNamespace())
    monkeypatch.setitem(
        sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: SimpleNamespace(kernel=None))
    )
    monkeypatch.setitem(
        sys.modules, "IPython.display", SimpleNamespace(display=lambda *_, **__: handle)
    )
    monkeypatch.setattr(progress, "DELAY", 0)
    with progress.progress("Working"):
        assert shown.wait(30)
    assert "Working" in updates[0]._repr_mimebundle_([], [])["text/plain"]
    assert updates[-1] == {"text/plain": ""}
