"""Model selection and averaging for statsmodels, from fitted models to a finished paper."""

from . import datasets
from .adapters import as_fit
from .adapters.fitting import fit_models
from .errors import (
    AicReportError,
    AicReportWarning,
    IncomparableModelsError,
    UnsupportedModelError,
)
from .fit import Fit
from .selection.evidence import confset, evidence
from .selection.overdispersion import c_hat
from .selection.rank import aictab, bictab, ictab
from .selection.table import SelectionTable

__version__ = "0.1.0"
from .reporting.prose import methods_text, results_text
from .reporting.text import Text, bibtex
from .adapters.draws import Draws
from .averaging.bootstrap import boot_wt
from .averaging.coefficients import modavg, modavg_shrink
from .averaging.importance import importance
from .averaging.predictions import modavg_effect, modavg_pred
