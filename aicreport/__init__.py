"""Model selection and averaging for statsmodels, from fitted models to a finished paper."""

from . import datasets
from .adapters import as_fit
from .adapters.draws import Draws
from .adapters.fitting import fit_models
from .averaging.bootstrap import boot_wt
from .averaging.coefficients import modavg, modavg_shrink
from .averaging.focused import fictab
from .averaging.groups import mult_comp
from .averaging.importance import importance
from .averaging.predictions import modavg_effect, modavg_pred
from .averaging.side_by_side import coef_table
from .errors import AicReportError, AicReportWarning, IncomparableModelsError, UnsupportedModelError
from .fit import Fit
from .reporting.document import Report, report
from .reporting.plots import (
    plot_coefficients,
    plot_importance,
    plot_predictions,
    plot_terms,
    plot_weights,
)
from .reporting.prose import methods_text, results_text
from .reporting.text import Text, bibtex
from .search.arima import dredge_arima
from .search.dredge import dredge
from .selection.evidence import confset, evidence
from .selection.nested_tests import ftest, lrtest
from .selection.overdispersion import c_hat
from .selection.rank import aictab, bictab, ictab
from .selection.table import SelectionTable
from .selection.vuong import vuong

__version__ = "0.1.0"
__all__ = [
    "AicReportError",
    "AicReportWarning",
    "Draws",
    "Fit",
    "IncomparableModelsError",
    "Report",
    "SelectionTable",
    "Text",
    "UnsupportedModelError",
    "aictab",
    "as_fit",
    "bibtex",
    "bictab",
    "boot_wt",
    "c_hat",
    "coef_table",
    "confset",
    "datasets",
    "dredge",
    "dredge_arima",
    "evidence",
    "fictab",
    "fit_models",
    "ftest",
    "ictab",
    "importance",
    "lrtest",
    "methods_text",
    "modavg",
    "modavg_effect",
    "modavg_pred",
    "modavg_shrink",
    "mult_comp",
    "plot_coefficients",
    "plot_importance",
    "plot_predictions",
    "plot_terms",
    "plot_weights",
    "report",
    "results_text",
    "vuong",
]
