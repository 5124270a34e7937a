"""Threads. Work is split by the data's shape alone, so their number never changes an answer."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Answer = TypeVar("Answer")

# New threads start without this variable, so work inside a worker stays on that worker.
_count: ContextVar[int] = ContextVar("biarch_threads", default=1)


class _BlasLimit:
    """Holds BLAS to one thread. Fits may overlap, and only the last to end may lift the limit."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._limit = ExitStack()

    def acquire(self) -> None:
        with self._lock:
            if self._users == 0:
                self._limit.enter_context(_controller().limit(limits=1, user_api="blas"))
            self._users += 1

    def release(self) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                self._limit.close()


_blas_limit = _BlasLimit()


@contextmanager
def using_threads(n_jobs: int | None) -> Iterator[None]:
    """Let `run_all` use `n_jobs` threads (negative: counted from all cores), and BLAS only one."""
    token = _count.set(_thread_count(n_jobs))
    _blas_limit.acquire()
    try:
        yield
    except SystemError as error:  # what numba makes of a Ctrl-C that arrives as a kernel returns
        cause: BaseException = error
        while cause.__cause__:
            cause = cause.__cause__
        if isinstance(cause, KeyboardInterrupt):
            raise cause from None
        raise
    finally:
        _count.reset(token)
        _blas_limit.release()


def _thread_count(n_jobs: int | None) -> int:
    """As asked, or else as the environment asks, or else one for each core."""
    asked = n_jobs or _asked_by_environment() or -1
    if asked > 0:
        return asked
    return max(1, _cores() + 1 + asked)


def _asked_by_environment() -> int | None:
    asked = os.environ.get("NUMBA_NUM_THREADS") or os.environ.get("OMP_NUM_THREADS", "")
    if asked.isdecimal():
        return int(asked)
    return None


def _cores() -> int:
    """Those that this process may use, where the system tells."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def run_all(function: Callable[[Item], Answer], items: Iterable[Item]) -> list[Answer]:
    """`function` of each item, in order. The caller works too, and Ctrl-C stops the queue."""
    queue = deque(enumerate(items))
    answers: dict[int, Answer] = {}

    def work() -> None:
        try:
            while True:
                try:
                    place, item = queue.popleft()
                except IndexError:
                    return
                answers[place] = function(item)
        finally:
            queue.clear()  # an error on one thread stops the others too

    threads = _count.get()
    n_workers = min(threads, len(queue)) - 1
    workers = [_pool(os.getpid(), threads).submit(work) for _ in range(n_workers)]
    token = _count.set(1 if workers else threads)  # a lone item may use the threads itself
    try:
        work()
    finally:
        _count.reset(token)
    for worker in workers:
        if not worker.cancel():  # one that has not started has nothing left to do
            worker.result()
    return [answers[place] for place in range(len(answers))]


@cache
def _pool(process: int, threads: int) -> ThreadPoolExecutor:
    """Keyed by process, because a fork inherits the pool but not its threads."""
    return ThreadPoolExecutor(threads - 1, thread_name_prefix="biarch")


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()
