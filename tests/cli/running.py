"""Two ways to run the command line."""

import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from io import BytesIO, TextIOWrapper
from unittest.mock import patch

import pytest

from biarch.cli import main


def biarch_process(*arguments, **options):
    command = [sys.executable, "-m", "biarch", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=True, **options)


def biarch_here(*arguments):
    """In this process, which is quicker. Any exception but an exit fails the test."""
    out, err = (TextIOWrapper(BytesIO(), "utf-8", write_through=True) for _ in range(2))
    command = ["biarch", *map(str, arguments)]
    with (
        patch.object(sys, "argv", command),
        redirect_stdout(out),
        redirect_stderr(err),
        pytest.raises(SystemExit) as ended,
    ):
        main()
    return subprocess.CompletedProcess(
        command,
        ended.value.code or 0,
        *(stream.buffer.getvalue().decode() for stream in (out, err)),
    )
