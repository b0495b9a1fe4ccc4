# Writes likelihoods.json: R's log-likelihood, K and n for each model in tests/zoo.py.
suppressMessages({library(MASS); library(survival); library(lme4); library(pscl); library(quantreg)})
d <- read.csv("simulated.csv", stringsAsFactors = TRUE)
tight <- glm.control(1e-13, 100)
fit <- function(formula, family, ...) eval(substitute(glm(formula, family, d, control = tight, ...)))
entry <- function(loglik, k, n) list(loglik = as.numeric(loglik), k = k, n = n)
plain <- function(m, n = nobs(m), fewer = 0) entry(logLik(m), attr(logLik(m), "df") - fewer, n)
# R's glm stops short of the maximum over the gamma's shape.
gamma <- function(m, w = 1) {
  density <- function(s) sum(dgamma(m$y, s * w, s * w / fitted(m), log = TRUE))
  entry(optimize(density, c(0.1, 100), maximum = TRUE, tol = 1e-10)$objective, m$rank + 1, 120)
}
series <- function(y, ...) {
  m <- arima(y, ..., method = "ML", kappa = 1e9 * var(y, na.rm = TRUE), optim.control = list(reltol = 1e-12))
  plain(m, m$nobs)
}
lag <- function(v, k) c(rep(NA, k), head(v, -k))
gaps <- replace(d$ar, c(10, 50, 51), NA)
pairs <- lm(cbind(ar, walk) ~ lag(ar, 1) + lag(walk, 1) + lag(ar, 2) + lag(walk, 2), d)
ml <- function(formula, ...) plain(lmer(formula, d, REML = FALSE, ...))
cox <- function(formula, ties) plain(coxph(formula, d, ties = ties), sum(d$event))
lad <- rq(y ~ x + z, 0.25, d)
out <- list(
  ols = plain(lm(y ~ x + f, d)),
  ols_no_intercept = plain(lm(y ~ 0 + x + z, d)),
  ols_aliased = plain(lm(y ~ x + z + I(x + z), d)),
  wls = plain(lm(y ~ x + f, d, weights = w)),
  wls_zeros = plain(lm(y ~ x + f, d, weights = w0)),
  gls = plain(nlme::gls(y ~ x + f, d, nlme::corAR1(0.4, fixed = TRUE), method = "ML")),
  gaussian_log = plain(fit(y ~ x + z, gaussian("log"))),
  gaussian_inverse = plain(fit(y ~ x + z, gaussian("inverse"))),
  gamma_log = gamma(fit(pos ~ x + z, Gamma("log"))),
  gamma_inverse = gamma(fit(pos ~ x + z, Gamma)),
  gamma_identity = gamma(fit(pos ~ x + z, Gamma("identity"))),
  gamma_weights = gamma(fit(pos ~ x + z, Gamma("log"), weights = w), d$w),
  inverse_gaussian = plain(fit(pos ~ x + z, inverse.gaussian("log"))),
  poisson = plain(fit(count ~ x + z, poisson)),
  poisson_offset = plain(fit(count ~ x + z + offset(log(w)), poisson)),
  poisson_aliased = plain(fit(count ~ x + z + I(x + z), poisson) |> update(control = glm.control())),
  poisson_frequencies = plain(fit(count ~ x + z, poisson, weights = freq), sum(d$freq)),
  poisson_constrained = plain(fit(count ~ z + offset(0.5 * x), poisson)),
  negbin_fixed = plain(fit(over ~ x + z, negative.binomial(2))),
  logit = plain(fit(binary ~ x + z, binomial)),
  probit = plain(fit(binary ~ x + z, binomial("probit"))),
  cloglog = plain(fit(binary ~ x + z, binomial("cloglog"))),
  cauchit = plain(fit(binary ~ x + z, binomial("cauchit"))),
  logit_constrained = plain(fit(binary ~ z + offset(x), binomial)),
  two_column = plain(fit(cbind(wins, trials - wins) ~ x + z, binomial)),
  negbin = plain(glm.nb(over ~ x + z, d)),
  negbin_no_intercept = plain(glm.nb(over ~ 0 + w + x, d)),
  geometric = plain(fit(over ~ x + z, negative.binomial(1))),
  zip = plain(zeroinfl(zeros ~ x + z | 1, d), 120),
  zip_covariate = plain(zeroinfl(zeros ~ x + z | z, d), 120),
  zinb = plain(zeroinfl(zeros ~ x + z | 1, d, dist = "negbin"), 120),
  hurdle = plain(hurdle(zeros ~ x + z, d, zero.dist = "poisson"), 120),
  hurdle_negbin = plain(hurdle(zeros ~ x + z, d, dist = "negbin", zero.dist = "poisson"), 120),
  multinomial = plain(nnet::multinom(factor(grade) ~ x + z, d, trace = FALSE, reltol = 1e-12), 120),
  ordered = plain(polr(factor(grade) ~ x + z, d), 120),
  conditional_logit = plain(clogit(binary ~ x + z + strata(g), d), sum(d$binary)),
  mixed = ml(y ~ x + z + (1 | g)),
  mixed_slope = ml(y ~ x + z + (x | g)),
  mixed_uncorrelated = ml(y ~ x + z + (x || g)),
  mixed_components = ml(y ~ x + z + (1 | g) + (1 | g:f)),
  mixed_reml = plain(lmer(y ~ x + z + (1 | g), d)),
  mixed_boundary = ml(z ~ x + (1 | f)),
  cox_breslow = cox(Surv(time, event) ~ x + z, "breslow"),
  cox_efron = cox(Surv(time, event) ~ x + z, "efron"),
  cox_strata = cox(Surv(time, event) ~ x + z + strata(f), "efron"),
  weibull = plain(survreg(Surv(time, event) ~ x + z, d), 120),
  arma = series(d$ar, c(1, 0, 1)),
  arma_regressor = series(d$ar, c(1, 0, 0), xreg = d$x),
  arma_gaps = series(gaps, c(1, 0, 1)),
  arma_fixed = series(d$ar, c(1, 0, 0), fixed = c(0.5, NA), transform.pars = FALSE),
  arima = series(d$walk, c(0, 1, 1)),
  sarima = series(d$walk, c(1, 1, 0), seasonal = list(order = c(1, 1, 0), period = 4)),
  autoreg = plain(lm(ar ~ lag(ar, 1) + lag(ar, 2), d)),
  ardl = plain(lm(ar ~ lag(ar, 1) + x + lag(x, 1) + lag(x, 2), d)),
  var = entry(-118 / 2 * (2 * log(2 * pi) + log(det(crossprod(resid(pairs)) / 118)) + 2), 13, 118),
  # quantreg leaves the scale out of its count.
  quantile = plain(lad, 120, fewer = -1)
)
jsonlite::write_json(out, "likelihoods.json", auto_unbox = TRUE, digits = 10, pretty = TRUE)
