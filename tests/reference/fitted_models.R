# Writes fitted_models.json: residuals, conditional SDs and intervals. Run combinations.R first.
# It also writes cgd.csv, from survival's cgd (Fleming and Harrington 1991).
suppressMessages({library(glmmTMB); library(lme4); library(survival); library(jsonlite)})
d <- read.csv("combinations.csv")
sds <- function(fit, group) unname(sqrt(t(matrix(apply(attr(ranef(fit)[[group]], "postVar"), 3, function(m) diag(as.matrix(m))), ncol = ngrps(fit)[[group]]))))
slopes <- lmer(Reaction ~ Days + (Days | Subject), sleepstudy, REML = FALSE)
crossed <- lmer(diameter ~ 1 + (1 | plate) + (1 | sample), Penicillin, REML = FALSE)
counts <- glmer(poisson ~ x + (1 | g), d, family = stats::poisson)
limits <- function(fit, parameter) unname(confint(fit, parameter)[, 1:2])
dispersed <- glmmTMB(negative_binomial ~ x + (1 | g), d, family = nbinom2)
inflated <- glmmTMB(negative_binomial_zi ~ x, d, family = nbinom2, ziformula = ~x, dispformula = ~f)
cox <- coxph(Surv(time, status) ~ x + strata(f), d)
cgd$row <- seq_len(nrow(cgd))
infections <- function(by) sqrt(diag(vcov(coxph(Surv(tstart, tstop, status) ~ treat + age, cgd, cluster = by))))
write.csv(cgd[c("id", "treat", "age", "tstart", "tstop", "status")], "cgd.csv", row.names = FALSE, quote = FALSE)
weighted <- glm(cbind(beta_binomial, trials - beta_binomial) ~ x, stats::binomial, d, weights = w)
write_json(list(
  conditional_sd = list(slopes = sds(slopes, "Subject"), plate = sds(crossed, "plate"),
                        sample = sds(crossed, "sample"), counts = sds(counts, "g")),
  sd_limits = limits(dispersed, "theta_"), theta_limits = limits(dispersed, "sigma"),
  slope_limits = limits(glmmTMB(Reaction ~ Days + (Days | Subject), sleepstudy), "theta_"),
  pearson = unname(head(residuals(inflated, "pearson"), 20)),
  martingale = unname(head(residuals(cox), 20)),
  cox_se = list(cluster = unname(infections(cgd$id)), rows = unname(infections(cgd$row))),
  weighted_c_hat = sum(residuals(weighted, "pearson")^2) / df.residual(weighted)
), "fitted_models.json", digits = 7, auto_unbox = TRUE)
