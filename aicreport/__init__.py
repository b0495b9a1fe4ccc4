"""Model selection and averaging for statsmodels, from fitted models to a finished paper."""

from importlib import import_module
from typing import Any

__version__ = "0.3.0"

# Each module loads on first use, which keeps the import quick. __init__.pyi lists the same names.
_MODULES = {
    "adapters": "as_fit",
    "adapters.arviz": "Draws",
    "averaging.coefficients": "modavg modavg_shrink",
    "averaging.functions": "modavg_function",
    "averaging.importance": "importance",
    "averaging.marginal": "contrasts marginal_means slopes",
    "averaging.predictions": "modavg_effect modavg_pred",
    "averaging.side_by_side": "coef_table",
    "checking.check": "check",
    "errors": "AicReportError AicReportWarning IncomparableModelsError UnsupportedModelError",
    "fitting.correlation": "cor_ar1 cor_arma cor_phylo cor_spatial",
    "fitting.curves": "fit_curves",
    "fitting.distributions": "fit_distributions",
    "fitting.models": "fit_models",
    "fitting.results": "FittedModel MixedResults",
    "inference.bootstrap": "boot_wt",
    "inference.focused": "fictab",
    "inference.groups": "mult_comp",
    "inference.nested_tests": "ftest lrtest",
    "inference.term_tests": "term_tests",
    "inference.vif": "vif",
    "inference.vuong": "vuong",
    "kernels.objective": "Objective Outcome Solutions",
    "model.estimates": "Estimates",
    "model.fit": "Fit",
    "model.protocols": "NewData Prediction Predictor Refitter",
    "model.response": "Response",
    "model.spec": "Spec",
    "model.terms": "Column Term",
    "render.escape": "italic",
    "render.panels": "Panels panels",
    "reporting.check_plots": "plot_checks",
    "reporting.curves": "plot_predictions",
    "reporting.densities": "plot_densities plot_qq",
    "reporting.document": "Report report",
    "reporting.forest": "plot_coefficients",
    "reporting.plots": "plot_importance plot_terms plot_weights",
    "reporting.prose": "methods_text results_text",
    "reporting.text": "Text bibtex",
    "search.arima": "dredge_arima",
    "search.dredge": "dredge",
    "search.var": "dredge_var",
    "selection.evidence": "confset evidence",
    "selection.overdispersion": "c_hat",
    "selection.rank": "aictab bictab",
    "selection.table": "SelectionTable",
    "selection.values": "ictab",
    "surveys.fitting": "fit_n_mixture fit_occupancy",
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
