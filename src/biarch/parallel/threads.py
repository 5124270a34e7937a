"""Threads for the solver. Work is split by the data's shape alone, so their number never changes an answer."""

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
_blas_lock = threading.Lock()
_blas_users: list[None] = []
_blas_limit = ExitStack()


@contextmanager
def using_threads(n_jobs: int | None) -> Iterator[None]:
    """Let `run_all` use `n_jobs` threads (negative: counted from all cores), and hold BLAS to one."""
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    asked = os.environ.get("NUMBA_NUM_THREADS") or os.environ.get("OMP_NUM_THREADS", "")
    n_jobs = n_jobs or (int(asked) if asked.isdecimal() else 0) or -1
    token = _count.set(n_jobs if n_jobs > 0 else max(1, cores + 1 + n_jobs))
    with _blas_lock:  # fits may overlap, and only the last to end may lift the limit
        if not _blas_users:
            _blas_limit.enter_context(_controller().limit(limits=1, user_api="blas"))
        _blas_users.append(None)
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
        with _blas_lock:
            _blas_users.pop()
            if not _blas_users:
                _blas_limit.close()


def run_all(function: Callable[[Item], Answer], items: Iterable[Item]) -> list[Answer]:
    """`function` of each item, in order. The calling thread works too, and Ctrl-C stops the queue."""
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
            queue.clear()

    helpers = [
        _pool(os.getpid(), _count.get()).submit(work)
        for _ in range(min(_count.get(), len(queue)) - 1)
    ]
    token = _count.set(1 if helpers else _count.get())  # a lone item may use the threads itself
    try:
        work()
    finally:
        _count.reset(token)
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return [answers[place] for place in range(len(answers))]


@cache
def _pool(process: int, threads: int) -> ThreadPoolExecutor:
    """Keyed by process, because a fork inherits the pool but not its threads."""
    return ThreadPoolExecutor(threads - 1, thread_name_prefix="biarch")


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()
