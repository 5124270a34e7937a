"""Positions for labels that must not overlap."""

from collections.abc import Sequence

import numpy as np

# Sideways first, since labels are wider than they are tall.
_ANGLES = np.radians([0, 180, 90, 270, 30, 150, 330, 210, 60, 120, 300, 240])
_DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
# The same directions, from the centre of a square of side 2 to its edge.
_TO_EDGE = _DIRECTIONS / np.abs(_DIRECTIONS).max(axis=1, keepdims=True)
_DISTANCES = (4.5, 11.0, 18.0, 26.0, 35.0, 45.0)  # in points, and tried in this order
_DOT = (5, 5)  # the width and height that a point keeps clear


def spread(wanted: np.ndarray, gap: float) -> np.ndarray:
    """Positions from 0 to 1, near `wanted` and in its order, at least `gap` apart if that fits."""
    order = np.argsort(wanted, kind="stable")
    widest_gap = 1 / max(1, len(wanted) - 1)
    steps = min(gap, widest_gap) * np.arange(len(wanted))
    # With the gaps taken out, the positions only have to be in order.
    slack = wanted[order] - steps
    pushed_up = np.maximum.accumulate(slack)
    pushed_down = np.minimum.accumulate(slack[::-1])[::-1]
    placed = np.empty(len(wanted))
    placed[order] = np.clip((pushed_up + pushed_down) / 2, 0, 1 - steps[-1]) + steps
    return placed


def beside(
    points: np.ndarray, extents: np.ndarray, taken: Sequence[np.ndarray]
) -> list[np.ndarray | None]:
    """For each point, the nearest free centre for its label; None where there is no room.

    All lengths are in points. `extents` has the width and height of each label, and `taken` the
    boxes to keep clear, each as (x, y, width, height) by its centre.
    """
    dots = [np.r_[point, _DOT] for point in points]
    boxes = np.array([*taken, *dots])
    centres: list[np.ndarray | None] = []
    for point, extent in zip(points, extents, strict=True):
        centre = _nearest_free(point, extent, boxes)
        centres.append(centre)
        if centre is not None:
            boxes = np.vstack([boxes, np.r_[centre, extent]])
    return centres


def _nearest_free(point: np.ndarray, extent: np.ndarray, boxes: np.ndarray) -> np.ndarray | None:
    clearance = _TO_EDGE * extent / 2
    rings = [point + distance * _DIRECTIONS + clearance for distance in _DISTANCES]
    candidates = np.concatenate(rings)
    box_centres, box_extents = np.hsplit(boxes, 2)
    # Two boxes overlap only if they do so along both axes.
    too_close = np.abs(candidates[:, None] - box_centres) < (extent + box_extents) / 2
    is_blocked = too_close.all(axis=2).any(axis=1)
    if is_blocked.all():
        return None
    return candidates[~is_blocked][0]
