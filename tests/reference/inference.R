# Writes inference.json: averaging, criteria and tests from MuMIn, loo, pscl, geepack and mgcv.
suppressMessages({library(MuMIn); library(pscl); library(loo); library(geepack); library(survival)})
options(na.action = "na.fail")
d <- read.csv("simulated.csv", stringsAsFactors = TRUE)
births <- read.csv("../../aicreport/data/birthwt.csv", stringsAsFactors = TRUE)
sides <- c(a = "lwt", b = "lwt + age", c = "lwt + smoke + ui", d = "smoke + ui", e = "lwt + age + smoke + ui", f = "age")
averaged <- function(fits) {
  table <- model.sel(fits)
  full <- function(beta) {
    found <- coefTable(model.avg(fits, beta = beta), full = TRUE, adjust.se = FALSE)[-1, ]
    list(estimate = as.list(found[, 1]), se = as.list(found[, 2]))
  }
  list(importance = as.list(c(sw(table))), counts = as.list(attr(sw(table), "n.models")),
       kept_by_nesting = rownames(table)[!nested(table)], sd = full("sd"), partial_sd = full("partial.sd"))
}
formulas <- function(y) lapply(sides, function(side) as.formula(paste(y, "~", side)))
searched <- function(global) suppressMessages(dredge(global))[, c("df", "AICc"), drop = FALSE] |> as.list()

# Draws that Python can rebuild exactly: normal quantiles in a scrambled order.
draws <- function(shift) {
  mu <- mean(d$y) + shift + sd(d$y) / sqrt(120) * qnorm((((0:999 * 377) %% 1000) + 0.5) / 1000)
  t(sapply(mu, function(m) dnorm(d$y, m, sd(d$y), log = TRUE)))
}
bayes <- function(criterion) {
  found <- list(near = criterion(draws(0)), far = criterion(draws(0.4)))
  list(value = sapply(found, function(x) x$estimates[3, 1]), se = sapply(found, function(x) x$estimates[3, 2]),
       k = sapply(found, function(x) x$estimates[2, 1]), delta_se = 2 * loo_compare(found)[2, "se_diff"],
       pareto_k = sapply(found, function(x) max(x$diagnostics$pareto_k, -Inf)))
}
qic <- function(formula, family) {
  QIC(geeglm(formula, family, d, id = g, corstr = "independence", scale.fix = TRUE))[c("QIC", "Quasi Lik", "CIC")]
}
printed <- capture.output(vuong(zeroinfl(zeros ~ x + z | 1, d), glm(zeros ~ x + z, poisson, d), digits = 10))
over <- glm(over ~ x + z, poisson, d, control = glm.control(1e-13))
small <- lm(y ~ x, d); large <- lm(y ~ x + z + f, d)
forecast <- predict(arima(d$walk, c(0, 1, 1), method = "ML"), 3)
out <- list(
  sides = as.list(sides),
  linear = averaged(lapply(formulas("bwt"), lm, births)),
  logistic = averaged(lapply(formulas("low"), glm, binomial, births, control = glm.control(1e-13))),
  dredge_mixed = searched(lme4::lmer(y ~ x + z + f + (1 | g), d, REML = FALSE)),
  dredge_cox = searched(coxph(Surv(time, event) ~ x + z + f, d)),
  dredge_negbin = searched(MASS::glm.nb(over ~ x + z + f, d)),
  dredge_ordered = searched(MASS::polr(factor(grade) ~ x + z + f, d)),
  waic = bayes(waic), loo = bayes(function(x) loo(x, r_eff = 1)),
  qic_poisson = qic(count ~ x + z, poisson), qic_binomial = qic(binary ~ x + z, binomial),
  vuong = as.numeric(sub("^\\S+\\s+(\\S+).*", "\\1", tail(printed, 3))),
  c_hat = list(pearson = sum(resid(over, "pearson")^2) / over$df.residual, deviance = over$deviance / over$df.residual,
               fletcher = mgcv::gam(over ~ x + z, quasipoisson, d, control = list(scale.est = "fletcher"))$scale),
  ftest = unlist(anova(small, large)[2, c("F", "Pr(>F)")], use.names = FALSE),
  lrtest = unlist(anova(glm(binary ~ x, binomial, d), glm(binary ~ x + z + f, binomial, d), test = "LRT")[2, 4:5], use.names = FALSE),
  forecast = list(mean = c(forecast$pred), se = c(forecast$se))
)
jsonlite::write_json(out, "inference.json", auto_unbox = TRUE, digits = 10, pretty = TRUE)
