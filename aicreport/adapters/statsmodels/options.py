"""The names of statsmodels' options, which can be checked without importing it."""

# What statsmodels' fit methods take without listing it: for covariances, and for optimisers.
PASSED_ON = (
    "reml cov_type cov_kwds use_t method maxiter disp start_params full_output callback retall "
    "skip_hessian warn_convergence tol atol rtol gtol ftol xtol pgtol avextol factr epsilon norm m "
    "maxfun min_method ridge_factor tol_criterion wls_method attach_wls optim_hessian niter T "
    "niter_success stepsize interval minimizer seed start_direc bounds"
).split()
