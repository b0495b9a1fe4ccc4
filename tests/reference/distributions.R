# Writes distributions.json, as likelihoods.R does, for the models that need these packages.
suppressMessages({library(VGAM); library(betareg); library(statmod); library(tweedie)})
d <- read.csv("simulated.csv")
entry <- function(loglik, k, n) list(loglik = as.numeric(loglik), k = k, n = n)
positive <- d[d$zeros > 0, ]
m <- glm(rain ~ x + z, statmod::tweedie(1.5, 0), d, control = glm.control(1e-13))
density <- function(phi) sum(log(dtweedie(d$rain, power = 1.5, mu = fitted(m), phi = phi)))
truncated <- function(b) {
  mu <- exp(b[1] + b[2] * positive$x + b[3] * positive$z)
  -sum(dnbinom(positive$zeros, exp(b[4]), mu = mu, log = TRUE) - log1p(-dnbinom(0, exp(b[4]), mu = mu)))
}
out <- list(
  tweedie = entry(optimize(density, c(0.1, 5), maximum = TRUE, tol = 1e-9)$objective, 4, 120),
  beta = entry(logLik(betareg(share ~ x + z, d)), 4, 120),
  beta_precision = entry(logLik(betareg(share ~ x + z | z, d)), 5, 120),
  truncated = entry(logLik(vglm(zeros ~ x + z, pospoisson, positive)), 3, nrow(positive)),
  truncated_negbin = entry(-optim(c(1, 0, 0, 0), truncated, method = "BFGS", control = list(reltol = 1e-13))$value, 4, nrow(positive)),
  generalised_poisson = entry(logLik(vglm(over ~ x + z, genpoisson1, d)), 4, 120)
)
jsonlite::write_json(out, "distributions.json", auto_unbox = TRUE, digits = 10, pretty = TRUE)
