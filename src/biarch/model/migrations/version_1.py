"""From version 1 to version 2. What that adds is derived from the factors, as the data are gone."""

import numpy as np
import pandas as pd

from biarch.model import names
from biarch.model.contents import Contents, Folder, Json
from biarch.panel.stored_labels import times_from_json
from biarch.prepare.factors import FACTORS, LEAST_NOISE, persistence_of

DECIMALS = 6  # to which version 1 compared weights
LINEAR_RANGE = 10  # times the range of the values, so that the completer's scale stays linear
SET_ASIDE_FIELDS = 4
# Version 1 recorded only in its notes that the values of a long table were moved to a grid.
SIGNS_OF_BINNING = ("gathered on an even grid", "a smooth mean")


def from_version_1(contents: Contents) -> Contents:
    header = contents.header
    folder = Folder(dict(contents.arrays))
    curves = times_from_json(header["curves"])
    times = times_from_json(header["times"])
    n = len(curves)
    m = len(times)
    k = header["k"]
    c = header["c"] or 0

    alpha = folder.read("alpha", n, k)
    archetype_curves = folder.read("archetype_curves", k, m)
    profiles = folder.read("archetypes", k, c or m)
    time_names = []
    if c:
        profiles = profiles @ folder.read("gamma", c, m)
        time_names = _time_names(folder.read("theta", m, c), times)
    # The names stay, since programs look weights up by them.
    curve_names = [str(curves[row]) for row in _namesakes(alpha, folder.read("beta", k, n))]
    error = float(np.nanmean(folder.read("curve_rmse", n) ** 2))
    persistence = 0.0
    if header["has_positions"]:
        persistence = persistence_of(archetype_curves - profiles)

    folder.write(
        filled=np.repeat(folder.read("curve_archetype_completed", k, 1), m, axis=1),
        alpha_margin=np.zeros((n, k)),
        gamma_margin=np.zeros((m, c)),
        curve_spread=np.full(n, np.nan),
        curve_checksums=np.full(n, np.nan),
        time_checksums=np.full(m, np.nan),
        set_aside=np.zeros((SET_ASIDE_FIELDS, 0)),
        low=np.minimum(profiles, archetype_curves).min(axis=0),
        high=np.maximum(profiles, archetype_curves).max(axis=0),
    )
    notes = " ".join(header["notes"])
    added = {
        "curve_archetypes": names.distinct(curve_names, shares=np.ones(len(curve_names))),
        "time_archetypes": names.distinct(time_names, shares=np.ones(len(time_names))),
        "settings": _settings(header),
        "standing": [0, 1],
        "screen": None,
        "taming": None,
        "smoother": _smoother(header["settings"]["smoother"], m),
        "binned": any(sign in notes for sign in SIGNS_OF_BINNING),
        "n_set_aside": 0,
        "error": error,
        "persistence": persistence,
        **_completer(alpha, profiles, error, folder),
    }
    return Contents(header | added, folder.arrays)


def _time_names(theta: np.ndarray, times: pd.Index) -> list[str]:
    return names.time_texts(times, theta.round(names.TIE_DECIMALS).argmax(axis=0))


def _namesakes(alpha: np.ndarray, beta: np.ndarray) -> np.ndarray:
    """The curve with the largest alpha or, of several, the one with the largest beta."""
    is_largest = alpha >= alpha.max(axis=0) - 10.0**-DECIMALS
    return np.where(is_largest, beta.T.round(DECIMALS), -1).argmax(axis=0)


def _settings(header: Json) -> Json:
    smoother = header["settings"]["smoother"] or {}
    asked = {
        "transforms": [step["step"] for step in header["transforms"]],
        "smoothing": smoother.get("kind"),
        "as_is": True,
    }
    return header["settings"] | {"reading": {}, "asked": asked}


def _smoother(stored: Json | None, n_times: int) -> Json | None:
    if stored is None:
        return None
    breaks = []
    if stored["kind"] == "bspline":  # its knots were even
        count = min(stored["size"] - 2, n_times)
        breaks = np.linspace(stored["low"], stored["high"], count).tolist()
    return stored | {"breaks": breaks}


def _completer(alpha: np.ndarray, profiles: np.ndarray, error: float, folder: Folder) -> Json:
    """The principal components of the fitted values, with the fit's error as noise."""
    n_curves, k = alpha.shape
    mean_curve = alpha.mean(axis=0) @ profiles
    level = float(mean_curve.mean())
    width = float(LINEAR_RANGE * (np.ptp(profiles) + np.sqrt(error))) or 1.0
    noise = max(error / width**2, LEAST_NOISE)

    # The fitted values are never formed, since there may be very many.
    basis, triangle = np.linalg.qr(alpha - alpha.mean(axis=0))
    reduced = triangle @ (profiles - mean_curve) / width
    left, spreads, right = np.linalg.svd(reduced, full_matrices=False)
    rank = min(max(k - 1, 1), len(spreads), FACTORS)
    loadings = right[:rank].T * spreads[:rank] / np.sqrt(n_curves)
    folder.write(
        loadings=np.column_stack([(mean_curve - level) / width, loadings]),
        loading_spread=np.zeros((rank + 1, rank + 1)),
        steps=np.arange(len(mean_curve), dtype=float),
        scores=basis @ left[:, :rank] * np.sqrt(n_curves),
        score_spread=np.zeros((rank, rank)),
        curve_noise=np.full(n_curves, noise),
    )
    completer = {
        "level": level,
        "width": width,
        "noise": noise,
        "persistence": 0.0,
        "leverage": 0.0,
        "smooth": False,
    }
    return {"completer": completer, "rank": rank}
