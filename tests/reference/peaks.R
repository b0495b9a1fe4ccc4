# Writes peaks.json: simulated data whose likelihoods have several peaks, or a peak at a limit, with
# the log-likelihoods of pscl, glmmTMB, ordinal and survival. two_peaks.csv is simulated too.
suppressMessages({library(pscl); library(glmmTMB); library(ordinal); library(survival); library(jsonlite)})
options(warn = -1)
set.seed(1)

zero_inflated <- lapply(1:20, function(set) {
  d <- data.frame(a = round(rnorm(30), 2), b = round(rnorm(30), 2))
  d$y <- rpois(30, exp(0.8 + 0.4 * d$a)) * (runif(30) > 0.25)
  fit <- zeroinfl(y ~ a + b | a + b, d, reltol = 1e-12)
  list(data = d, loglik = fit$loglik, zero = unname(coef(fit, "zero")))
})

n <- 80
d <- data.frame(a = round(rnorm(n), 2), g = sample(letters[1:5], n, TRUE, c(20, 8, 4, 2, 1)),
                year = sample(1990:2010, n, TRUE), f = c("w", "w", "w", rep(c("u", "v"), n)[4:n]))
eta <- 0.4 * d$a + 0.5 * rnorm(5)[match(d$g, letters)]
mu <- exp(0.8 + eta)
d$area <- round(1e6 * exp(d$a / 2))
d$cost <- round(1e5 * rgamma(n, 2 * rpois(n, mu^0.6), scale = mu^0.4 / 2))
d$positive <- signif(rgamma(n, 3, scale = mu / 3), 5)
d$hits <- rbinom(n, 6, plogis(eta))
d$series <- 1 + rgeom(n, 0.1^runif(n))
d$ones <- 1 + rpois(n, 0.15)
d$size <- round(eta + rnorm(n), 3)
d$grade <- replace(findInterval(eta + rlogis(n), -1:1), 5, 4)
life <- 86400 * mu * rweibull(n, 1.5)
d$event <- 1 * (life < quantile(life, 0.08))
d$time <- round(pmin(life, quantile(life, 0.08)))

# R's optimisers need the predictors in standard units; the likelihood is the same.
scaled <- transform(d, area = c(scale(area)), year = c(scale(year)), g = factor(g))
hard <- function(response, family, in_r, random, dispersion = NULL) {
  formula <- paste(response, "~ area + year", random)
  f <- as.formula(formula)
  loglik <- if (family == "ordinal") {
    as.numeric(logLik((if (nzchar(random)) clmm else clm)(f, data = transform(scaled, grade = ordered(grade)))))
  } else if (is.null(in_r)) survreg(f, scaled, dist = family)$loglik[2]
  else -glmmTMB(f, scaled, family = in_r, dispformula = as.formula(c(dispersion, "~1")[1]))$fit$objective
  list(formula = formula, family = family, dispersion = dispersion, loglik = loglik)
}
cases <- lapply(c("weibull", "lognormal", "loglogistic"), function(family) hard("Surv(time, event)", family, NULL, ""))
for (random in c("", "+ (1 | g)")) cases <- c(cases, list(
  hard("cost", "tweedie", tweedie(), random),
  hard("positive", "tweedie", tweedie(), random),
  hard("cbind(hits, 6 - hits)", "beta_binomial", betabinomial(), random),
  hard("series", "truncated_negative_binomial", truncated_nbinom2(), random),
  hard("ones", "truncated_poisson", truncated_poisson(), random),
  hard("size", "gaussian", gaussian(), random, "~ f"),
  hard("grade", "ordinal", NULL, random)))

plain <- as.numeric(logLik(lm(y ~ x, read.csv("two_peaks.csv"))))
write_json(list(two_peaks = plain, zero_inflated = zero_inflated, data = d, hard = cases), "peaks.json",
           dataframe = "columns", auto_unbox = TRUE, digits = 10, null = "null")
