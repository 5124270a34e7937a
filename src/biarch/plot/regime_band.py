"""The band of regimes that lies over the weights of the times, with the dates of its changes."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection

from biarch.analysis.regimes import NO_ARCHETYPE, Regimes
from biarch.findings.wording import shorten
from biarch.panel.times import format_times
from biarch.plot.colours import INK
from biarch.plot.label_positions import spread
from biarch.plot.lettering import LINE_HEIGHT, SMALL_FONT_SIZE, literal, text_width
from biarch.plot.style import area_in_points, boxes_between
from biarch.plot.thinning import MOST_TIMES
from biarch.plot.timeline import Timeline

# In the units of the weights, which end at 1.
_BAND_BOTTOM = 1.04
_BAND_TOP = 1.11
BAND_MIDDLE = (_BAND_BOTTOM + _BAND_TOP) / 2

_MIXTURE_COLOUR = "#d9d9d9"  # of a regime that is like no archetype
MOST_DATED_CHANGES = 30  # with more, the lines and dates would bury the figure
_MOST_LEVEL_SHARE = 0.8  # level dates that need more of the width are turned upright
_CHANGE_STYLE: dict[str, Any] = {"color": "white", "linewidth": 0.8}
_JOIN_STYLE: dict[str, Any] = {"colors": INK, "linewidths": 0.5, "clip_on": False}

# In points.
_DATE_GAP = 5  # between level dates
_HEIGHTS = np.array([2, 8, 9.5])  # over the band: a join's bend, its end, and the foot of its date
_ROOM_UNDER_DATES = 10


def draw_regimes(ax: Axes, regimes: Regimes, timeline: Timeline, colours: list[str]) -> float:
    """Draw the band of regimes, and return the height in points of the dates that stand on it."""
    starts = timeline.edges[regimes.bounds[:-1]]
    ends = timeline.edges[regimes.bounds[1:]]
    colour_of = {NO_ARCHETYPE: _MIXTURE_COLOUR, **dict(enumerate(colours))}
    boxes = boxes_between(starts, ends, bottom=_BAND_BOTTOM, top=_BAND_TOP)
    band = PolyCollection(
        boxes,
        facecolors=[colour_of[archetype] for archetype in regimes.archetype],
        linewidths=0,
        rasterized=len(boxes) > MOST_TIMES,
    )
    ax.add_collection(band, autolim=False)
    ax.set_ylim(0, _BAND_TOP)

    changes = starts[1:]
    if not 1 <= len(changes) <= MOST_DATED_CHANGES:
        return 0
    ax.vlines(changes, 0, _BAND_TOP, **_CHANGE_STYLE)
    time_texts = format_times(timeline.times)
    return _date_changes(
        ax, changes, [shorten(time_texts[first]) for first in regimes.bounds[1:-1]]
    )


def _date_changes(ax: Axes, changes: np.ndarray, texts: list[str]) -> float:
    """Write the dates over the band, and return their height in points.

    They are moved sideways where they crowd, upright if many, and left out if they cannot fit.
    """
    area = area_in_points(ax)
    longest = max(text_width(text, SMALL_FONT_SIZE) for text in texts)
    if (longest + _DATE_GAP) * len(texts) > _MOST_LEVEL_SHARE * area.width:
        rotation = 90
        date_width = LINE_HEIGHT
        date_height = longest
    else:
        rotation = 0
        date_width = longest + _DATE_GAP
        date_height = LINE_HEIGHT

    # Positions from here on are shares of the plotting area.
    room = date_width / area.width
    if room * len(texts) >= 1:
        return 0
    left, right = ax.get_xlim()
    wanted = (changes - left) / (right - left)
    # A date's middle stays half its width inside either end.
    usable = 1 - room
    placed = room / 2 + usable * spread((wanted - room / 2) / usable, room / usable)

    bend_y, end_y, date_y = 1 + _HEIGHTS / area.height
    joins = [
        [(change_x, 1), (change_x, bend_y), (date_x, end_y)]
        for change_x, date_x in zip(wanted, placed, strict=True)
    ]
    ax.add_collection(LineCollection(joins, transform=ax.transAxes, **_JOIN_STYLE), autolim=False)
    style = literal(texts, SMALL_FONT_SIZE)
    style.update(ha="center", va="bottom", rotation=rotation)
    for text, x in zip(texts, placed, strict=True):
        ax.text(x, date_y, text, transform=ax.transAxes, **style)
    return _ROOM_UNDER_DATES + date_height
