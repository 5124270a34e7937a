"""Figures of a result. Each function draws on `ax`, or on a new figure, and returns the Axes."""

from biarch.plot.calendar_grid import calendar
from biarch.plot.colours import curve_colours, time_colours
from biarch.plot.curves import archetypes, fitted
from biarch.plot.heatmaps import heatmap, residuals
from biarch.plot.level import episodes
from biarch.plot.moving import paths, trajectories
from biarch.plot.polygon import simplex
from biarch.plot.rss_by_size import surface
from biarch.plot.table_views import matrix, profiles
from biarch.plot.weights import alpha, gamma, groups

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
    "matrix",
    "paths",
    "profiles",
    "residuals",
    "simplex",
    "surface",
    "time_colours",
    "trajectories",
]
