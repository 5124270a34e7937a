"""What several test modules need."""

from itertools import permutations

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import biarch


def fit(x, size, sample_weight=None, **options):
    kind = biarch.BiarchetypeAnalysis if isinstance(size, tuple) else biarch.ArchetypeAnalysis
    return kind(size, **options).fit(x, sample_weight=sample_weight)


def factors(model):
    identity = np.eye(len(model.result_.times))
    return (
        model.alpha_,
        model.beta_,
        getattr(model, "theta_", identity),
        getattr(model, "gamma_", identity),
    )


def fitted(model):
    return model.inverse_transform(model.alpha_)


def walks(n, m, seed=0):
    return np.random.default_rng(seed).standard_normal((n, m)).cumsum(axis=1)


def persistent(n, m, rho, seed=0):
    """Independent AR(1) series of unit variance, or for rho = 1 random walks."""
    shocks = np.random.default_rng([seed, 77]).standard_normal((n, m + 100))
    return lfilter([np.sqrt(1 - rho**2) or 1], [1, -rho], shocks)[:, 100:]


def hide(x, share, seed=0):
    return np.where(np.random.default_rng(seed).random(np.shape(x)) < share, np.nan, x)


def monthly(values, start="2001-01"):
    times = pd.period_range(start, periods=values.shape[1], freq="M")
    return pd.DataFrame(values, [f"c{row}" for row in range(len(values))], times)


def matched_error(found, truth):
    """The root mean square difference between two sets of rows, in their best order."""
    return min(
        np.sqrt(np.mean((found[list(order)] - truth) ** 2))
        for order in permutations(range(len(truth)))
    )


def curves_file(folder, name):
    return pd.read_csv(folder / "curves" / f"{name}.csv", index_col=0)


def yields_file(folder):
    return folder / "yields" / "estat_irt_lt_mcby_m.tsv"
