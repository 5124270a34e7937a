"""Positions for labels that must not overlap."""

from collections.abc import Sequence

import numpy as np

# Sideways first, since labels are wider than they are tall.
_ANGLES = np.radians([0, 180, 90, 270, 30, 150, 330, 210, 60, 120, 300, 240])
_DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_DISTANCES = (4.5, 11.0, 18.0, 26.0, 35.0, 45.0)


def spread(wanted: np.ndarray, gap: float) -> np.ndarray:
    """Positions between 0 and 1, in the order of `wanted` and near it, at least `gap` apart if that fits."""
    order = np.argsort(wanted, kind="stable")
    steps = min(gap, 1 / max(1, len(wanted) - 1)) * np.arange(len(wanted))
    slack = wanted[order] - steps
    pushed_up, pushed_down = np.maximum.accumulate(slack), np.minimum.accumulate(slack[::-1])[::-1]
    placed = np.empty(len(wanted))
    placed[order] = np.clip((pushed_up + pushed_down) / 2, 0, 1 - steps[-1]) + steps
    return placed


def beside(
    points: np.ndarray, sizes: np.ndarray, taken: Sequence[np.ndarray]
) -> list[np.ndarray | None]:
    """For each point, the nearest free centre for a label of that size; None where there is no room.

    All lengths are in points. `taken` holds boxes to keep clear, each as (x, y, width, height) by its centre.
    """
    boxes = np.array([*taken, *(np.r_[point, 5, 5] for point in points)])
    centres: list[np.ndarray | None] = []
    for point, size in zip(points, sizes, strict=True):
        clearance = _DIRECTIONS / np.abs(_DIRECTIONS).max(axis=1, keepdims=True) * size / 2
        options = np.concatenate(
            [point + distance * _DIRECTIONS + clearance for distance in _DISTANCES]
        )
        overlaps = np.abs(options[:, None] - boxes[:, :2]) < (size + boxes[:, 2:]) / 2
        free = options[~overlaps.all(axis=2).any(axis=1)]
        centres.append(free[0] if len(free) else None)
        if len(free):
            boxes = np.vstack([boxes, np.r_[free[0], size]])
    return centres
