"""What a user's type checker makes of the public functions."""

import re
import subprocess
import sys
from pathlib import Path

PROGRAM = """\
import numpy as np
import pandas as pd
import biarch

panel = biarch.read_panel("file.csv", start="2001")
reveal_type(panel)  # is "pandas.DataFrame"
reveal_type(biarch.read_panel("file.csv", indicator="kind"))  # is "dict[str, pandas.DataFrame]"
model = biarch.BiarchetypeAnalysis((3, 3), exclude=("2020", "2021")).fit(np.ones((9, 9)))
analysis = biarch.analyse({"a": panel}, range(2, 5), 0, sample_weight={"DE": 2}, groups="dates")
reveal_type(biarch.update("folder", "file.csv", window=3).result.k)  # is "int"
for fit in (biarch.validate(model), biarch.validate(analysis), biarch.validate(model.result_)):
    print(fit.held_out)
biarch.apply(biarch.select([[1.0, 2.0]]), panel)
biarch.plot.archetypes(analysis, label=["DE"])

biarch.validate(42)  # fails
biarch.ArchetypeAnalysis("three")  # fails
biarch.BiarchetypeAnalysis(3)  # fails
biarch.update(1, panel)  # fails
biarch.update(model, 2)  # fails
biarch.update(model, panel, typo=3)  # fails
biarch.analyse(panel, effort="high")  # fails
biarch.select(panel, window=3)  # fails
biarch.read_panel("file.csv", typo="x")  # fails
biarch.plot.alpha(42)  # fails
biarch.plot.heatmap(42)  # fails
biarch.plot.archetypes(model, typo=1)  # fails
"""
# pandas ships no types. This stands in for pandas-stubs, which the source is not checked against.
PANDAS = """\
from typing import Any
class DataFrame:
    shape: tuple[int, int]
def __getattr__(name: str) -> Any: ...
"""


def test_mistakes_are_caught_and_results_are_known(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    (tmp_path / "pandas.pyi").write_text(PANDAS)
    source = Path(__file__).parents[1] / "src"
    (tmp_path / "mypy.ini").write_text(f"[mypy]\nmypy_path = {source}\nfollow_imports = silent\n")
    command = [sys.executable, "-m", "mypy", "program.py"]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    output = output.replace("builtins.", "")
    lines = dict(enumerate(PROGRAM.splitlines(), start=1))
    failed = {int(number) for number in re.findall(r"program.py:(\d+): error", output)}
    assert failed == {number for number, line in lines.items() if "# fails" in line}, output
    revealed = re.findall(r'Revealed type (is ".*")', output)
    assert revealed == re.findall(r'# (is ".*")', PROGRAM)
