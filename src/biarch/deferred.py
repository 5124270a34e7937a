"""Values that cost a pass over the data, and that most uses of a fit never ask for."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")


class Deferred(Generic[Value]):
    """The result of a call, which is made when `value` is first read. It can be pickled."""

    def __init__(self, function: Callable[..., Value], *arguments: Any) -> None:
        self._call = partial(function, *arguments)

    @staticmethod
    def known(value: Value) -> "Deferred[Value]":
        """A value that is at hand already, such as one from a model file."""
        return Deferred(_itself, value)

    @cached_property
    def value(self) -> Value:
        return self._call()


def _itself(value: Value) -> Value:
    return value
