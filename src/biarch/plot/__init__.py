"""Figures of a result. Each function draws on `ax`, or on a new figure, and returns the Axes."""

from biarch.plot.colours import curve_colours, time_colours
from biarch.plot.curves import archetypes, fitted
from biarch.plot.heatmaps import heatmap, residuals
from biarch.plot.level import episodes
from biarch.plot.moving import paths, trajectories
from biarch.plot.polygon import simplex
from biarch.plot.rss_by_size import surface
from biarch.plot.weights import alpha, calendar, gamma, groups

__all__ = [
    "alpha",
    "archetypes",
    "calendar",
    "curve_colours",
    "episodes",
    "fitted",
    "gamma",
    "groups",
    "heatmap",
    "paths",
    "residuals",
    "simplex",
    "surface",
    "time_colours",
    "trajectories",
]
