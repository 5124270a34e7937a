"""The library's keywords, written as flags for the messages of a command."""

import shlex
from collections.abc import Mapping

_RENAMED = {
    "start": "--from",
    "end": "--to",
    "k": "-k",
    "c": "-c",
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
    if isinstance(value, Mapping):
        texts = [f"{key}={chosen}" for key, chosen in value.items()]
    else:
        texts = [str(item) for item in value] if isinstance(value, list) else [str(value)]
    # A value that starts with a dash must be joined to its flag.
    return " ".join(
        flag + ("=" if text.startswith("-") else " ") + shlex.quote(text) for text in texts
    )
