"""The colours and dashes that mean the same in every figure."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.colors import to_hex, to_rgb

from biarch.analysis.groups import Groups
from biarch.errors import unknown_name

INK = "#222222"
GREY = "#8c8c8c"

# The two sides have separate palettes, so that a colour means one thing throughout a report.
_OKABE_ITO = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
_DARKER_HUES = ("#4b1d7a", "#6b3e0b", "#004949", "#a50f35")
_TOL_MUTED = (
    "#332288",
    "#ddcc77",
    "#cc6677",
    "#88ccee",
    "#117733",
    "#aa4499",
    "#999933",
    "#882255",
    "#44aa99",
)
_OTHER_HUES = (
    "#222222",
    "#ee3377",
    "#8a5cd6",
    "#8c6d1f",
    "#33bbee",
    "#7fb800",
    "#994455",
    "#eecc00",
)
_FIRST_BLEND = 0.58  # the share of white, and then of black, in a hue that is used again

# None is dotted, since dots are kept for filled gaps.
_DASHES = (
    "-",
    (0, (4, 1.2)),
    (0, (6, 1, 1.2, 1)),
    (0, (2, 1)),
    (0, (10, 1.5)),
    (0, (5, 1, 1, 1, 1, 1)),
    (0, (7, 1, 3, 1)),
)


def curve_colours(k: int) -> list[str]:
    """The colours of the k curve archetypes in every figure.

    Parameters
    ----------
    k : int
        The number of curve archetypes.

    Returns
    -------
    list of str
    """
    return [_colour(_OKABE_ITO + _DARKER_HUES, index) for index in range(k)]


def curve_dashes(k: int) -> list[Any]:
    """The line styles of the curve archetypes, which tell them apart in greyscale."""
    return [_DASHES[index % len(_DASHES)] for index in range(k)]


def time_colours(c: int) -> list[str]:
    """The colours of the c time archetypes in every figure.

    Parameters
    ----------
    c : int
        The number of time archetypes.

    Returns
    -------
    list of str
    """
    return [_colour(_TOL_MUTED, index) for index in range(c)]


def other_colours(count: int) -> list[str]:
    """For things that are not archetypes: groups of curves, and single curves."""
    return [_colour(_OTHER_HUES, index) for index in range(count)]


def colours_by_group(groups: Groups, by: str | None) -> tuple[np.ndarray, dict[str, str]]:
    """Each curve's colour in the grouping `by` (default: the first), and each group's."""
    if by is not None and by not in groups.members:
        raise unknown_name("grouping", by, groups.members.columns)
    grouping = groups.members[by or groups.members.columns[0]]
    members = grouping.cat.remove_unused_categories().cat
    colours = other_colours(len(members.categories))
    # A curve without a group has the code -1, which picks the grey.
    of_curves = np.array([*colours, GREY])[members.codes]
    of_groups = dict(zip(members.categories, colours, strict=True))
    return of_curves, of_groups


def _colour(palette: Sequence[str], index: int) -> str:
    """Past the palette, its hues return lighter and darker: lightness survives colour blindness."""
    lap, hue = divmod(index, len(palette))
    if lap == 0:
        return palette[hue]
    blend = _FIRST_BLEND / ((lap + 1) // 2)
    white_or_black = lap % 2
    rgb = (1 - blend) * np.array(to_rgb(palette[hue])) + blend * white_or_black
    return to_hex(tuple(rgb))
