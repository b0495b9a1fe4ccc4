# Writes sleepstudy_slopes.json, penicillin_crossed.json, cbpp_binomial.json, grouseticks_nested.json,
# owls_negbin.json, owls_nbinom1_zi.json, salamanders_zip.json, chicks_gamma.json and gasoline_beta.json
# from lme4, glmmTMB and MuMIn. It also writes sleepstudy.csv, penicillin.csv, cbpp.csv,
# grouseticks.csv, chicks.csv and gasoline.csv, which README.md credits. Run it from this folder.
source("../recording.R")
suppressMessages({library(lme4); library(glmmTMB)})
options(contrasts = c("contr.treatment", "contr.treatment"))

tmb_family <- function(name) switch(name, gaussian = gaussian(), binomial = binomial(), poisson = poisson(),
  negative_binomial = nbinom2(), nbinom1 = nbinom1(), gamma = Gamma("log"), beta = beta_family())

# lme4 where it has the family: MuMIn's R-squared reads its fits. glmmTMB for the rest.
fit_mixed <- function(formula, data, family, zi = NULL) {
  f <- as.formula(formula)
  if (is.null(findbars(f)) || !is.null(zi) || !family %in% c("gaussian", "binomial", "poisson"))
    return(do.call(glmmTMB, list(f, data, family = tmb_family(family), ziformula = as.formula(if (is.null(zi)) "~0" else zi))))
  if (family == "gaussian") return(do.call(lmer, list(f, data, REML = FALSE)))
  do.call(glmer, list(f, data, family = family, control = glmerControl("bobyqa", tolPwrss = 1e-11)))
}

conditional <- function(fit, x) if (inherits(fit, "glmmTMB")) x$cond else x

details_of <- function(fit, data) {
  beta <- conditional(fit, fixef(fit))
  se <- sqrt(diag(as.matrix(conditional(fit, vcov(fit)))))
  sds <- lapply(conditional(fit, VarCorr(fit)), function(v) unname(attr(v, "stddev")))
  r2 <- if (inherits(fit, "merMod") && NCOL(model.response(model.frame(fit))) == 1) unname(r.squaredGLMM(fit)[if (family(fit)$family == "poisson") "trigamma" else 1, ])
  c(list(coefficients = data.frame(param = sapply(names(beta), patsy_name, data, USE.NAMES = FALSE),
                                   estimate = unname(beta), se = unname(se)),
         random_sd = sds, sigma = sigma(fit)), if (!is.null(r2)) list(r2_marginal = r2[1], r2_conditional = r2[2]))
}

record_mixed <- function(case, name, data, family, models, zi = NULL, search = FALSE) {
  fits <- lapply(models, fit_mixed, data, family, zi)
  loglik <- loglik_of(fits)
  k <- k_of(fits)
  expected <- list(table = table_from(loglik, k, nrow(data)), loglik = as.list(loglik),
                   global = details_of(fits$global, data))
  if (search) {
    # MuMIn would search over an offset as if it were a term.
    offsets <- grep("offset", getAllTerms(fits$global), value = TRUE)
    found <- dredge_of(fits$global, data, fixed = if (length(offsets)) offsets)
    found$dredge_importance[offsets] <- NULL
    plain <- function(x) gsub("cond\\((.*)\\)", "\\1", sub("cond((Int))", "(Intercept)", x, fixed = TRUE))
    names(found$dredge_importance) <- plain(names(found$dredge_importance))
    found$dredge_shrink$param <- sapply(plain(found$dredge_shrink$param), patsy_name, data, USE.NAMES = FALSE)
    expected <- c(expected, found)
  }
  if (is.null(zi)) record(case, name, family, models, expected) else record(case, name, family, models, expected, zi = zi)
}

with_random <- function(fixed, random) setNames(paste(fixed, "+", random), names(fixed))

d <- dataset("sleepstudy", transform(sleepstudy, Subject = paste0("s", Subject)))
record_mixed("sleepstudy_slopes", "sleepstudy", d, "gaussian",
  c(none = "Reaction ~ Days", intercept = "Reaction ~ Days + (1 | Subject)",
    uncorrelated = "Reaction ~ Days + (Days || Subject)", global = "Reaction ~ Days + (Days | Subject)"))

d <- dataset("penicillin", Penicillin)
record_mixed("penicillin_crossed", "penicillin", d, "gaussian",
  c(plate = "diameter ~ 1 + (1 | plate)", global = "diameter ~ 1 + (1 | plate) + (1 | sample)"))

d <- dataset("cbpp", transform(cbpp, period = paste0("p", period), herd = paste0("h", herd), obs = paste0("o", seq_along(herd))))
y <- "cbind(incidence, size - incidence) ~"
record_mixed("cbpp_binomial", "cbpp", d, "binomial",
  c(none = paste(y, "period"), null = paste(y, "1 + (1 | herd)"), global = paste(y, "period + (1 | herd)"),
    overdispersed = paste(y, "period + (1 | herd) + (1 | obs)")))

d <- dataset("grouseticks", with(grouseticks, data.frame(ticks = TICKS, year = paste0("y", YEAR), height = cHEIGHT / 100,
  brood = paste0("b", BROOD), location = paste0("l", LOCATION))))
record_mixed("grouseticks_nested", "grouseticks", d, "poisson", search = TRUE,
  with_random(c(null = "ticks ~ 1", year = "ticks ~ year", global = "ticks ~ year * height"), "(1 | location/brood)"))

d <- packaged("owls", "../../..")
m <- with_random(c(null = "calls ~ 1", food = "calls ~ food", global = "calls ~ food * parent + arrival"), "offset(log(brood)) + (1 | nest)")
record_mixed("owls_negbin", "owls", d, "negative_binomial", m, search = TRUE)
record_mixed("owls_nbinom1_zi", "owls", d, "nbinom1", m, zi = "~1")

d <- packaged("salamanders", "../../..")
m <- with_random(c(mined = "count ~ mined", global = "count ~ spp + mined + cover"), "(1 | site)")
record_mixed("salamanders_zip", "salamanders", d, "poisson", m, zi = "~mined")

d <- dataset("chicks", with(ChickWeight, data.frame(weight, time = Time / 10, diet = paste0("d", Diet), chick = paste0("c", Chick))))
record_mixed("chicks_gamma", "chicks", d, "gamma",
  with_random(c(time = "weight ~ time", global = "weight ~ time * diet"), "(time | chick)"))

data("GasolineYield", package = "betareg")
d <- dataset("gasoline", with(GasolineYield, data.frame(share = yield, temp = temp / 100, pressure, batch = paste0("b", batch))))
record_mixed("gasoline_beta", "gasoline", d, "beta",
  with_random(c(temp = "share ~ temp", global = "share ~ temp + pressure"), "(1 | batch)"))
