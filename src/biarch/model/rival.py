"""A second fit that is about as good as the one returned, and has other names."""

import numpy as np

from biarch.model import names
from biarch.model.continuing import assignment
from biarch.model.estimates import Rival
from biarch.model.filled_cells import Measured
from biarch.prepare.prepared import Prepared

UNLIKE = 0.1  # a fit in which no weight differs by this much tells the same story


def first_unlike(prepared: Prepared, found: Measured) -> Rival | None:
    """Of the fit's rivals, the best that has both another name and other weights."""
    if not found.rivals:
        return None
    own = found.solution
    panel = prepared.panel
    own_curves, own_times = names.of_solution(own, panel)
    for rival in found.rivals:
        if rival.n_doubtful > found.n_doubtful:  # it would have been moved off its filled cells
            continue
        other = rival.solution
        curve_order = assignment(own.alpha @ other.alpha.T)
        time_order = assignment(own.gamma @ other.gamma.T)
        curves, times = names.of_solution(other, panel)
        curve_titles = names.titles(curves, other.beta, panel.curves, names.curve_texts)
        time_titles = names.titles(times, other.theta, panel.times, names.time_texts)
        new_curves = tuple("" if curves[i] in own_curves else curve_titles[i] for i in curve_order)
        new_times = tuple("" if times[j] in own_times else time_titles[j] for j in time_order)
        described = Rival(new_curves, new_times, rival.misfit.rss)
        moved = max(
            np.abs(other.alpha[curve_order] - own.alpha).max(),
            np.abs(other.gamma[time_order] - own.gamma).max(),
        )
        if moved > UNLIKE and any(described.curve_titles + described.time_titles):
            return described
    return None
