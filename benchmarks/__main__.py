"""`python -m benchmarks [SUITE ...]` prints Markdown tables. The default is every suite."""

import sys
from importlib import import_module

SUITES = [
    "peers",
    "scale",
    "features",
    "growth",
    "startup",
    "reading",
    "quality",
    "faithful",
    "messy",
    "screening",
    "tables",
    "sparse",
    "evidence",
    "rivals",
    "regimes",
]

if __name__ == "__main__":
    for suite in sys.argv[1:] or SUITES:
        if suite not in SUITES:
            raise SystemExit(f"The suites are {SUITES}.")
        import_module(f"benchmarks.{suite}").run()
