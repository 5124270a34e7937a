"""How kernels are compiled, cached and announced."""

import logging
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.core import event

Vector, Matrix = numba.float64[::1], numba.float64[:, ::1]

# Reassociation lets sums use SIMD. The other fast-math flags would assume that NaN never occurs.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "fastmath": {"reassoc", "contract"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}
_INNER_OPTIONS: dict[str, Any] = {**_OPTIONS, "no_cpython_wrapper": True}
_IN_PLACE_OPTIONS: dict[str, Any] = {**_INNER_OPTIONS, "_nrt": False}


class _Announcer(event.Listener):
    said = False

    def on_start(self, started: Any) -> None:
        if not self.said:
            self.said = True
            logging.getLogger("biarch").warning(
                "Compiling the solver. This happens once, and takes some seconds."
            )

    def on_end(self, ended: Any) -> None:
        pass


_announcer = _Announcer()


def inner(function: Callable[..., Any]) -> Any:
    """A kernel that only other kernels call. It is cached as part of them."""
    return numba.njit(**_INNER_OPTIONS)(function)


def in_place(function: Callable[..., Any]) -> Any:
    """An inner kernel that makes no array, so that numba need not count references to those that it is given."""
    return numba.njit(**_IN_PLACE_OPTIONS)(function)


def spliced(function: Callable[..., Any]) -> Any:
    """An inner kernel with one caller, compiled as part of it. Otherwise all that it calls is optimised twice."""
    return numba.njit(**_INNER_OPTIONS, inline="always")(function)


def entry(*argument_types: Any) -> Callable[[Callable[..., Any]], Any]:
    """A kernel that Python calls. It has one signature, so no later input can cause another compilation."""

    def compile_now(function: Callable[..., Any]) -> Any:
        if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
            return np.errstate(all="ignore")(function)
        try:
            kernel = numba.njit(cache=True, **_OPTIONS)(function)
        except RuntimeError:  # neither the install nor the user's cache folder can be written
            kernel = numba.njit(**_OPTIONS)(function)
        with event.install_listener("numba:compile", _announcer):
            kernel.compile(argument_types)
        kernel.disable_compile()
        return kernel

    return compile_now
