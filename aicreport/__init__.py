"""Model selection and averaging for statsmodels, from fitted models to a finished paper."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Each module loads on first use, which keeps the import quick. __init__.pyi lists the same names.
_MODULES = {
    "adapters": "as_fit",
    "adapters.draws": "Draws",
    "adapters.fitting": "fit_models",
    "averaging.bootstrap": "boot_wt",
    "averaging.coefficients": "modavg modavg_shrink",
    "averaging.focused": "fictab",
    "averaging.groups": "mult_comp",
    "averaging.importance": "importance",
    "averaging.predictions": "modavg_effect modavg_pred",
    "averaging.side_by_side": "coef_table",
    "errors": "AicReportError AicReportWarning IncomparableModelsError UnsupportedModelError",
    "fit": "Fit",
    "reporting.curves": "plot_predictions",
    "reporting.document": "Report report",
    "reporting.plots": "plot_coefficients plot_importance plot_terms plot_weights",
    "reporting.prose": "methods_text results_text",
    "reporting.text": "Text bibtex",
    "search.arima": "dredge_arima",
    "search.dredge": "dredge",
    "selection.evidence": "confset evidence",
    "selection.nested_tests": "ftest lrtest",
    "selection.overdispersion": "c_hat",
    "selection.rank": "aictab bictab ictab",
    "selection.table": "SelectionTable",
    "selection.vuong": "vuong",
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}
__all__ = ["datasets", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'aicreport' has no attribute {name!r}")
    module = import_module(f".{_HOMES.get(name, name)}", __name__)
    globals()[name] = getattr(module, name, module)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
