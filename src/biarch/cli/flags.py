"""The library's keywords, written as flags for the messages of a command."""

import shlex
from collections.abc import Mapping

_RENAMED = {
    "start": "--from",
    "end": "--to",
    "k": "-k",
    "c": "-c",
    "anchors": "--anchor",
    "time_anchors": "--anchor-time",
    "folder": "--out",
    "indicator_weights": "--indicator-weight",
    "n_jobs": "--jobs",
    "names": "--name",
    "random_state": "--seed",
    "sample_weight": "--weights",
    "smoothing": "--smooth",
    "transforms": "--transform",
}


def as_flag(name: str, value: object) -> str:
    flag = _RENAMED.get(name, "--" + name.replace("_", "-"))
    if value is None or value is True:
        return flag
    texts = _texts(value)
    if isinstance(value, Mapping):
        texts = [f"{key}={text}" for key, chosen in value.items() for text in _texts(chosen)]
    return " ".join(_with_value(flag, text) for text in texts)


def _texts(value: object) -> list[str]:
    """Several values repeat the flag."""
    if isinstance(value, list | tuple):
        return [str(item) for item in value]
    return [str(value)]


def _with_value(flag: str, text: str) -> str:
    # A value that starts with a dash would pass for a flag, unless it is joined to its own.
    separator = "=" if text.startswith("-") else " "
    return f"{flag}{separator}{shlex.quote(text)}"
