"""Arguments and terminal output."""

import atexit
import gc
import sys


def main() -> None:
    """The `biarch` command. Bad input ends in one plain message."""
    # The libraries create half a million lasting objects, and scanning them would take a fifth of a short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    from biarch.cli.commands import app
    from biarch.cli.flags import as_flag
    from biarch.cli.terminal import say
    from biarch.errors import InputError, options_spelled

    try:
        with options_spelled(as_flag):
            app(prog_name="biarch")
    except InputError as error:
        say(f"Error: {error}")
        sys.exit(1)
    except MemoryError:
        say("Error: There is not enough memory for this input.")
        sys.exit(1)
