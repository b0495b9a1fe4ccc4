# Writes curves.json: censored distributions, curves for each subject, and derived values with
# their delta-method errors. Run it from this folder. The data are R's own Indometh (Kwan et al.
# 1976), Theoph (Boeckmann, Sheiner and Beal 1994) and DNase, survival's genfan (Nelson 1969), and
# simulated values.
library(survival)
data(reliability, package = "survival")
set.seed(1)

families <- c(weibull_min = "weibull", lognorm = "lognormal", expon = "exponential",
              fisk = "loglogistic", norm = "gaussian")
censored <- function(low, high) {
  y <- Surv(low, high, type = "interval2")
  fits <- lapply(families, function(family) {
    fit <- survreg(y ~ 1, dist = family, control = survreg.control(rel.tolerance = 1e-12))
    b10 <- predict(fit, data.frame(1), type = "quantile", p = 0.1, se.fit = TRUE)
    centre <- if (family == "gaussian") coef(fit) else exp(coef(fit))
    list(loglik = fit$loglik[2], k = fit$df, b10 = b10$fit, b10_se = b10$se.fit, centre = centre,
         centre_se = sqrt(vcov(fit)[1, 1]) * if (family == "gaussian") 1 else centre)
  })
  list(low = low, high = high, fits = fits)
}
x <- round(rweibull(60, 1.8, 40), 2)
samples <- list(
  right = censored(genfan$hours, ifelse(genfan$status == 1, genfan$hours, NA)),
  left = censored(ifelse(x < 25, NA, x), pmax(x, 25)),
  interval = censored(ifelse(x < 15, NA, pmin(15 * floor(x / 15), 60)),
                      ifelse(x > 60, NA, 15 * ceiling(x / 15)))
)
km <- summary(survfit(Surv(hours, status) ~ 1, genfan))

delta <- function(...) unname(unlist(car::deltaMethod(...)[1:2]))
indometh <- lapply(split(Indometh, as.integer(as.character(Indometh$Subject))), function(rows) {
  fit <- nls(conc ~ SSbiexp(time, A1, lrc1, A2, lrc2), rows)
  b <- unname(coef(fit))
  list(time = rows$time, conc = rows$conc, loglik = as.numeric(logLik(fit)),
       estimate = c(b[1], exp(b[2]), b[3], exp(b[4])), half_life = delta(fit, "log(2) / exp(lrc2)"))
})
theoph <- subset(Theoph, Subject == 1)
oral <- nls(conc ~ SSfol(Dose, Time, lKe, lKa, lCl), theoph)
assay <- subset(DNase, Run == 1)
logistic <- nls(density ~ SSfpl(log(conc), A, B, xmid, scal), assay)

maxima <- round(30 + 8 * ((-log(runif(60)))^-0.15 - 1) / 0.15, 2)
gev <- function(p) {
  z <- 1 + p[3] * (maxima - p[1]) / p[2]
  if (min(z, p[2]) <= 0) 1e10 else sum(log(p[2]) + (1 + 1 / p[3]) * log(z) + z^(-1 / p[3]))
}
gumbel <- function(p) sum(log(p[2]) + (maxima - p[1]) / p[2] + exp(-(maxima - p[1]) / p[2]))
wide <- nlminb(c(mu = 30, sigma = 8, xi = 0.1), gev)
covariance <- solve(numDeriv::hessian(gev, wide$par, method.args = list(d = 0.01)))

jsonlite::write_json(list(
  censored = samples, kaplan_meier = list(time = km$time, survival = km$surv), indometh = indometh,
  theoph = list(time = theoph$Time, conc = theoph$conc, loglik = as.numeric(logLik(oral)),
                ke = exp(coef(oral)[["lKe"]]), ka = exp(coef(oral)[["lKa"]])),
  dnase = list(conc = assay$conc, density = assay$density, ec50 = delta(logistic, "exp(xmid)")),
  gev = list(x = maxima, se = sqrt(diag(covariance)),
             statistic = 2 * (nlminb(c(30, 8), gumbel)$objective - wide$objective),
             level = delta(wide$par, "mu + sigma * ((-log(0.99))^-xi - 1) / xi", covariance))
), "curves.json", digits = 10, auto_unbox = TRUE, na = "null")
