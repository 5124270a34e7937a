"""The demo panel, the paper's case and planted problems."""

from biarch.datasets.demo import employment
from biarch.datasets.paper import paper_panel
from biarch.datasets.synthetic import Planted, planted

__all__ = ["Planted", "employment", "paper_panel", "planted"]
