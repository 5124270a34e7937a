from . import datasets as datasets
from . import plot as plot
from .analysis.comparison import compare as compare
from .analysis.episodes import episodes as episodes
from .analysis.groups import groups as groups
from .analysis.regimes import regimes as regimes
from .analysis.size import select as select
from .analysis.stability import stability as stability
from .analysis.trajectories import trajectories as trajectories
from .analysis.validation import validate as validate
from .errors import FitWarning as FitWarning
from .errors import InputError as InputError
from .estimators import ArchetypeAnalysis as ArchetypeAnalysis
from .estimators import BiarchetypeAnalysis as BiarchetypeAnalysis
from .io.panel import read_panel as read_panel
from .model.apply import apply as apply
from .model.file import load_model as load_model
from .model.file import save_model as save_model
from .model.result import Result as Result
from .report import render_report as render_report
from .workflow.course import Analysis as Analysis
from .workflow.course import analyse as analyse
from .workflow.updating import update as update

__version__: str
