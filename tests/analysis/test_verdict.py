import numpy as np
import pytest

import biarch
from tests.helpers import monthly, persistent, walks

RNG = np.random.default_rng(0)
STEPS = RNG.normal(size=(3, 3))[np.arange(30) % 3].repeat(20, axis=1) + 0.1 * persistent(30, 60, 0)
LEVELS = RNG.normal(size=(30, 1)) + RNG.normal(size=60) + 0.5 * persistent(30, 60, 0)
ANGLES = np.linspace(0, 2 * np.pi, 60, endpoint=False)
CIRCLE = np.cos(ANGLES[:, None] - ANGLES) + 0.01 * persistent(60, 60, 0)


@pytest.mark.parametrize(
    ("values", "size", "grade", "ending"),
    [
        (STEPS, 3, "clear", "you may quote the weights, the dates and the names."),
        (LEVELS, 2, "weak", "about as well, or better, so take the names and weights only as a"),
        (CIRCLE, 4, "weak", "most archetypes are unsettled"),
        (walks(2, 3), 1, "weak", "too small"),
        (walks(30, 60), 3, "nothing", "quote no name, weight or date"),
        (persistent(30, 60, 0), 2, "nothing", "quote no name, weight or date"),
        (np.ones((5, 9)), 1, "nothing", "do not vary"),
    ],
)
def test_the_first_sentence_grades_the_fit_and_says_what_to_quote(values, size, grade, ending):
    analysis = biarch.analyse(monthly(values), size, size, n_resamples=40)
    found = analysis.to_dict()
    first = repr(analysis).splitlines()[len(analysis.notes)]
    assert (found["grade"], found["verdict"]) == (grade, first)
    assert first.lower().startswith(grade)
    assert ending in first
    assert ". " not in first
