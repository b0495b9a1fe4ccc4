# Writes combinations.csv and combinations.json: every family with every part of a model.
suppressMessages({library(glmmTMB); library(ordinal); library(survival); library(jsonlite)})
set.seed(16)
n <- 300
d <- data.frame(x = round(rnorm(n), 2), f = sample(c("a", "b"), n, TRUE),
                g = sprintf("g%02d", sample(20, n, TRUE)), w = sample(3, n, TRUE),
                o = round(runif(n, 0, 0.1), 3), trials = sample(6:15, n, TRUE))
eta <- 0.25 * d$x + rnorm(20, sd = 0.3)[factor(d$g)]
mu <- exp(1.5 + eta); chance <- plogis(2 * eta - 0.3); wide <- 1 + (d$f == "b")
above_zero <- function(q, p, ...) q(runif(n, p(0, ...), 1), ...)
amounts <- rpois(n, sqrt(mu) / wide)
y <- list(
  gaussian = mu + rnorm(n, sd = 0.7 * wide), poisson = rpois(n, mu),
  negative_binomial = rnbinom(n, mu = mu, size = 5 / wide),
  nbinom1 = rnbinom(n, mu = mu, size = mu / wide), gamma = rgamma(n, 8 / wide, 8 / wide / mu),
  beta = rbeta(n, chance * 15 / wide, (1 - chance) * 15 / wide),
  tweedie = rgamma(n, 1.5 * amounts, 1.5 / sqrt(mu) / wide), binomial = rbinom(n, d$trials, chance),
  beta_binomial = rbinom(n, d$trials, rbeta(n, chance * 8 / wide, (1 - chance) * 8 / wide)),
  truncated_poisson = above_zero(qpois, ppois, mu),
  truncated_negative_binomial = above_zero(qnbinom, pnbinom, mu = mu, size = 5 / wide),
  truncated_nbinom1 = above_zero(qnbinom, pnbinom, mu = mu, size = mu / wide))
kept <- runif(n) > plogis(-1.2 + 0.5 * d$x)
for (name in names(y)) {
  d[[name]] <- signif(y[[name]], 4); d[[paste0(name, "_zi")]] <- d[[name]] * kept
}
d$grade <- findInterval(3 * eta + rlogis(n), c(-1, 0.2, 1.5))
lasts <- 20 * exp(2 * eta) * rexp(n)^(0.5 * wide); watched <- runif(n, 5, 80)
d$time <- signif(pmin(lasts, watched), 4); d$status <- as.integer(lasts < watched)
write.csv(d, "combinations.csv", row.names = FALSE, quote = FALSE)

cases <- list()
record <- function(formula, options, fit, estimate, se, ...) {
  names(estimate) <- names(se) <- sub("fb$", "f[T.b]", sub("(Intercept)", "Intercept", names(estimate), fixed = TRUE))
  cases[[length(cases) + 1]] <<- list(
    formula = formula, options = Filter(Negate(is.null), options), k = attr(logLik(fit), "df"),
    loglik = as.numeric(logLik(fit)), estimate = as.list(signif(estimate, 6)), se = as.list(signif(se, 4)), ...)
}
side <- function(offset, random) paste0("x", if (offset) " + offset(o)", if (random) " + (1 | g)")

counts <- c("log", "sqrt", "identity"); chances <- c("logit", "probit", "cloglog")
families <- list(
  gaussian = list(gaussian, c("identity", "log")), poisson = list(poisson, counts),
  negative_binomial = list(nbinom2, counts), nbinom1 = list(nbinom1, counts),
  gamma = list(ziGamma, c("log", "identity")), beta = list(beta_family, chances),
  tweedie = list(tweedie, c("log", "sqrt")), binomial = list(binomial, chances),
  beta_binomial = list(betabinomial, chances), truncated_poisson = list(truncated_poisson, counts[1:2]),
  truncated_negative_binomial = list(truncated_nbinom2, counts[1:2]),
  truncated_nbinom1 = list(truncated_nbinom1, "log"))
both <- c(FALSE, TRUE)
for (name in names(families)) for (link in families[[name]][[2]]) {
  grid <- expand.grid(zi = both, dispersion = both, weights = both, offset = both, random = both)
  # Every pair of parts meets under the first link; the other links have none, or all.
  parts <- rowSums(grid[1:4])
  grid <- grid[if (link == families[[name]][[2]][1]) parts %% 2 == 0 | grid$random else parts %in% c(0, 4), ]
  # Here glmmTMB gives a count of zero a negative mean, and so a probability above 1.
  if (link == "identity" && name != "gamma") grid <- grid[!(grid$zi & grid$random), ]
  # This maximum is where a mean reaches zero, and glmmTMB's answer depends on its start.
  if (link == "identity" && name == "negative_binomial") grid <- grid[!grid$random, ]
  if (name == "gaussian") grid$zi <- FALSE
  if (name %in% c("poisson", "binomial", "truncated_poisson")) grid$dispersion <- FALSE
  for (case in split(unique(grid), seq_len(nrow(unique(grid))))) {
    left <- paste0(name, if (case$zi) "_zi")
    if (grepl("binomial", name) && !grepl("negative", name)) left <- sprintf("cbind(%s, trials - %s)", left, left)
    formula <- paste(left, "~", side(case$offset, case$random))
    # The weights of these two families divide the dispersion, as in lm and glm.
    precision <- if (case$weights) switch(name, gaussian = " + offset(-log(w) / 2)", gamma = " + offset(log(w))")
    d$multiplier <- if (case$weights && is.null(precision)) d$w else 1
    fit <- try(glmmTMB(
      as.formula(formula), d, family = families[[name]][[1]](link), weights = multiplier,
      ziformula = if (case$zi) ~x else ~0,
      dispformula = as.formula(paste("~", if (case$dispersion) "f" else "1", precision)),
      start = if (link %in% c("identity", "sqrt")) c(
        list(beta = c(if (link == "sqrt") 2.3 else 5, 0.3)), if (case$random) list(theta = -1.5))), silent = TRUE)
    if (inherits(fit, "try-error") || !fit$sdr$pdHess) { message("glmmTMB fails: ", formula, " ", link); next }
    tables <- summary(fit)$coefficients
    own <- rbind(tables$cond, tables$zi, if (case$dispersion) tables$disp)
    rownames(own) <- paste0(rep(c("", "inflate_", "dispersion_"), 2 * c(1, case$zi, case$dispersion)), rownames(own))
    plain <- !(case$zi || case$dispersion || case$random)
    if (plain && name %in% c("gaussian", "gamma", "poisson", "binomial")) {
      d$multiplier <- if (case$weights) d$w else 1
      family <- if (name == "gamma") Gamma(link) else families[[name]][[1]](link)
      own[, 2] <- coef(summary(glm(as.formula(formula), family, d, weights = multiplier)))[, 2]
    }
    options <- list(family = name, link = link, zi = if (case$zi) "~ x",
                    dispersion = if (case$dispersion) "~ f", weights = if (case$weights) "w")
    record(formula, options, fit, own[, 1], own[, 2])
  }
}

d$ranked <- factor(d$grade, ordered = TRUE)
for (link in c("logit", "probit", "cloglog", "loglog")) for (weights in both) for (random in both) {
  d$multiplier <- if (weights) d$w else 1
  terms <- paste("~ f +", side(weights, random))
  formula <- as.formula(paste("ranked", terms))
  # clmm's "cloglog" is clm's "loglog", and the other way round.
  fit <- if (!random) clm(formula, data = d, weights = multiplier, link = link) else clmm(
    formula, data = d, weights = multiplier,
    link = switch(link, cloglog = "loglog", loglog = "cloglog", link))
  own <- coef(summary(fit))[c("fb", "x"), ]
  record(paste("grade", terms), list(family = "ordinal", link = link, weights = if (weights) "w"),
         fit, own[, 1], own[, 2], thresholds = unname(fit$alpha))
}

new <- data.frame(x = c(-1, 1), f = c("a", "b"), o = 0)
for (dist in c("weibull", "exponential", "lognormal", "loglogistic")) for (weights in both) for (strata in both) {
  if (strata && dist == "exponential") next
  d$multiplier <- if (weights) d$w else 1
  formula <- paste0("Surv(time, status) ~ ", side(weights, FALSE), if (strata) " + strata(f)")
  fit <- survreg(as.formula(formula), d, weights = multiplier, dist = dist)
  survival <- 1 - psurvreg(15, drop(cbind(1, new$x) %*% coef(fit)), fit$scale, dist)
  record(formula, list(family = dist, weights = if (weights) "w"), fit, coef(fit),
         sqrt(diag(vcov(fit)))[1:2], survival_to_15 = survival)
}
writeLines(c("[", paste(sapply(cases, toJSON, auto_unbox = TRUE, digits = 8), collapse = ",\n"), "]"), "combinations.json")
