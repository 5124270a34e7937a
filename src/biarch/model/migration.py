"""A model file of version 1 as one of version 2. What that adds is derived from the factors, as the data are gone."""

from typing import Any

import numpy as np
import pandas as pd

from biarch.model import names
from biarch.prepare.factors import FACTORS, LEAST_NOISE, persistence_of

Stored = dict[str, Any]


def from_version_1(
    header: Stored, arrays: Stored, curves: pd.Index, times: pd.Index
) -> tuple[Stored, Stored]:
    alpha, beta, theta, gamma = (arrays[name] for name in ("alpha", "beta", "theta", "gamma"))
    (n, k), m = alpha.shape, len(times)
    profiles = arrays["archetypes"] if gamma is None else arrays["archetypes"] @ gamma
    error = float(np.nanmean(arrays["curve_rmse"] ** 2))
    completer, learnt = _completer(alpha, profiles, arrays, error)
    settings: Stored = dict(header["settings"], reading={})
    if smoother := settings.pop("smoother"):  # its knots were even
        breaks = np.linspace(smoother["low"], smoother["high"], min(smoother["size"] - 2, m))
        smoother = smoother | {"breaks": breaks.tolist() if smoother["kind"] == "bspline" else []}
    steps = [step["step"] for step in header["transforms"]]
    settings["asked"] = {
        "transforms": steps,
        "smoothing": smoother and smoother["kind"],
        "as_is": True,
    }
    # The names stay, since programs look weights up by them. Version 1 took the curve with the largest alpha.
    rows = np.where(alpha.max(axis=0) - 1e-6 <= alpha, beta.T.round(6), -1).argmax(axis=0)
    header = header | {
        "curve_archetypes": names.distinct([str(curves[row]) for row in rows]),
        "time_archetypes": () if theta is None else names.distinct(names.time_names(theta, times)),
        "settings": settings,
        "standing": [0, 1],
        "screen": None,
        "taming": None,
        "smoother": smoother,
        "binned": any(
            "gathered on an even grid" in note or "a smooth mean" in note
            for note in header["notes"]
        ),
        "completer": completer,
        "error": error,
        "persistence": 0.0
        if arrays["positions"] is None
        else persistence_of(arrays["archetype_curves"] - profiles),
    }
    return header, arrays | learnt | {
        "filled": np.repeat(arrays["curve_archetype_completed"][:, None], m, axis=1),
        "alpha_margin": np.zeros((n, k)),
        "gamma_margin": np.zeros((m, header["c"] or 0)),
        "curve_spread": np.full(n, np.nan),
        "curve_checksums": np.full(n, np.nan),
        "time_checksums": np.full(m, np.nan),
        "set_aside": np.zeros((4, 0)),
    }


def _completer(
    alpha: np.ndarray, profiles: np.ndarray, arrays: Stored, error: float
) -> tuple[Stored, Stored]:
    """The principal components of the fitted values, with the fit's error as noise, on a scale that stays linear."""
    (n, k), m, mean = alpha.shape, profiles.shape[1], alpha.mean(axis=0) @ profiles
    level, width = float(mean.mean()), float(10 * (np.ptp(profiles) + np.sqrt(error))) or 1.0
    basis, triangle = np.linalg.qr(alpha - alpha.mean(axis=0))
    left, spreads, right = np.linalg.svd(triangle @ (profiles - mean) / width, full_matrices=False)
    rank, noise = min(max(k - 1, 1), len(spreads), FACTORS), max(error / width**2, LEAST_NOISE)
    completer = {
        "level": level,
        "width": width,
        "noise": noise,
        "persistence": 0.0,
        "leverage": 0.0,
        "smooth": False,
    }
    return completer, {
        "loadings": np.column_stack(
            [(mean - level) / width, right[:rank].T * spreads[:rank] / np.sqrt(n)]
        ),
        "loading_spread": np.zeros((rank + 1, rank + 1)),
        "steps": np.arange(m, dtype=float),
        "low": np.minimum(profiles, arrays["archetype_curves"]).min(axis=0),
        "high": np.maximum(profiles, arrays["archetype_curves"]).max(axis=0),
        "scores": basis @ left[:, :rank] * np.sqrt(n),
        "score_spread": np.zeros((rank, rank)),
        "curve_noise": np.full(n, noise),
    }
