"""`python -m benchmarks [peers] [scale] [features] [startup] [reading]` prints Markdown tables. The default is all."""

import sys
from importlib import import_module

SUITES = ["peers", "scale", "features", "startup", "reading"]

if __name__ == "__main__":
    for suite in sys.argv[1:] or SUITES:
        if suite not in SUITES:
            raise SystemExit(__doc__)
        import_module(f"benchmarks.{suite}").run()
