# Writes formulas.json: R's K, n and log-likelihood for formulas that fit_models is given unchanged.
# Run it from this folder.
suppressMessages({
  library(splines); library(survival); library(MASS); library(lme4); library(glmmTMB)
})

load_data <- function(name) {
  if (name == "renamed") {
    births <- load_data("birthwt")[c("bwt", "age", "lwt", "race", "smoke")]
    return(setNames(births, c("Birth.Weight", "mother's age", "yield", "class", "is.smoker")))
  }
  folder <- if (name %in% c("sleepstudy", "biochemists")) "." else "../../aicreport/data"
  read.csv(file.path(folder, paste0(name, ".csv")), stringsAsFactors = TRUE)
}

fit <- function(text, data, family, link, weights) {
  formula <- as.formula(text)
  w <- if (is.null(weights)) NULL else data[[weights]]
  environment(formula) <- environment()
  if (grepl("\\+ \\([^()]*\\||~ 1\\||dummy.*\\|", text)) {
    if (family == "gaussian") return(lmer(formula, data, REML = FALSE))
    return(glmmTMB(formula, data, family = if (family == "negative_binomial") "nbinom2" else family))
  }
  if (family == "beta") return(betareg::betareg(formula, data))
  if (is.call(formula[[3]]) && identical(formula[[3]][[1]], as.name("|"))) {
    return(pscl::zeroinfl(formula, data, dist = if (family == "poisson") family else "negbin",
                          reltol = 1e-14))
  }
  switch(family,
    gaussian = if (is.null(link)) lm(formula, data, weights = w) else glm(formula, gaussian(link), data),
    cox = coxph(formula, data),
    negative_binomial = glm.nb(formula, data, control = glm.control(1e-12, 100)),
    nbinom1 = glmmTMB(formula, data, family = nbinom1),
    gamma = glmmTMB(formula, data, family = Gamma("log")),  # glm stops short of the maximum
    ordinal = polr(formula, data, method = if (is.null(link)) "logistic" else link,
                   control = list(reltol = 1e-14, maxit = 1000)),
    multinomial = nnet::multinom(formula, data, trace = FALSE, reltol = 1e-14),
    glm(formula, do.call(family, as.list(link)), data, weights = w, epsilon = 1e-12))
}

cases <- list()
add <- function(name, family, ..., link = NULL, weights = NULL) {
  for (text in c(...)) {
    model <- fit(text, load_data(name), family, link, weights)
    loglik <- logLik(model)
    case <- list(formula = text, data = name, family = family, link = link, weights = weights,
                 k = attr(loglik, "df"), loglik = as.numeric(loglik))
    cases[[length(cases) + 1]] <<- Filter(Negate(is.null), case)
  }
}

add("birthwt", "gaussian",
  "bwt ~ age + I(age^2)", "bwt ~ (age + lwt + smoke)^2", "bwt ~ (age + race + smoke)^3 - age:race:smoke",
  "bwt ~ age + age^2", "bwt ~ log(lwt) + sqrt(age)", "bwt ~ log10(lwt) + log1p(ftv) + exp(age/10)",
  "bwt ~ log(lwt, 2) + I(1/age) + I(lwt^-2)", "bwt ~ factor(ftv) + as.factor(smoke)",
  "bwt ~ relevel(factor(race), ref = 'white') * smoke", "bwt ~ scale(lwt) * scale(age, scale = FALSE)",
  "bwt ~ poly(age, 3)", "bwt ~ poly(lwt, degree = 2, raw = TRUE) * race", "bwt ~ ns(lwt, df = 4)",
  "bwt ~ splines::ns(age, 3):smoke", "bwt ~ ns(lwt, knots = c(110, 150), Boundary.knots = c(90, 200))",
  "bwt ~ bs(lwt, df = 5)", "bwt ~ bs(age)", "bwt ~ bs(lwt, knots = 130, degree = 1)", "bwt ~ .",
  "bwt ~ . - low - ftv", "bwt ~ (. - low - race)^2", "bwt ~ race/lwt", "bwt ~ race + lwt %in% race",
  "bwt ~ 0 + race + lwt", "bwt ~ -1 + lwt", "bwt ~ lwt + -1", "bwt ~ race:factor(smoke)",
  "bwt ~ I(age > 25 & smoke == 1)", "bwt ~ I(ht | ui) + I(!smoke)", "bwt ~ (lwt > 120) + (race == 'white')",
  "bwt ~ I(race %in% c('black', 'other')) + I(ftv %in% 1:2)", "bwt ~ ifelse(ptl > 0, 1, 0) + pmin(ftv, 2)",
  "bwt ~ cut(age, c(0, 20, 30, Inf))", "bwt ~ cut(lwt, 3)", "bwt ~ I((age - mean(age))^2) + I(lwt/sd(lwt))",
  "bwt ~ interaction(race, smoke)", "bwt ~ sin(2 * pi * age / 12) + I(age %% 2)", "bwt ~ lwt + I(2 * lwt)",
  "log(bwt) ~ lwt", "bwt/1000 ~ lwt", "bwt - lwt ~ smoke", "bwt ~ smoke + offset(4 * lwt)",
  "bwt ~ lwt + (1|ftv)")
add("birthwt", "gaussian", "bwt ~ smoke + race", weights = "lwt")
add("birthwt", "gaussian", "bwt ~ smoke + lwt", link = "log")
add("renamed", "gaussian", "Birth.Weight ~ `mother's age` * is.smoker + yield + class",
  "log(Birth.Weight) ~ I(`mother's age`^2) + log(yield):class", "Birth.Weight ~ .")
add("birthwt", "binomial", "low ~ lwt + factor(race) + smoke", "bwt < 3000 ~ lwt", "factor(low) ~ poly(lwt, 2)",
  "cbind(ftv, 6 - ftv) ~ age + race", "low ~ smoke + (1 | race)")
add("birthwt", "binomial", "low ~ lwt + smoke", link = "probit")
add("birthwt", "binomial", "low ~ smoke + offset(log(lwt/100))", link = "cloglog")
add("birthwt", "binomial", "ftv/age ~ smoke", weights = "age")
add("birthwt", "gamma", "bwt ~ smoke + log(lwt)")
add("birthwt", "beta", "I(bwt/5500) ~ smoke + lwt", "I(bwt/5500) ~ smoke | lwt")
add("birthwt", "ordinal", "factor(pmin(ftv, 2)) ~ age + race", "factor(pmin(ftv, 2)) ~ 1")
add("birthwt", "ordinal", "factor(pmin(ftv, 2)) ~ age", link = "cloglog")
add("birthwt", "multinomial", "race ~ smoke + scale(lwt)")
add("ships", "poisson", "incidents ~ type + year + period + offset(log(service))",
  "incidents ~ offset(log(service / 1000))")
add("owls", "poisson", "calls ~ food + offset(log(brood)) + (1|nest)", "calls ~ food + (1 | nest/food)")
add("owls", "negative_binomial", "calls ~ food * parent + arrival + offset(log(brood))",
  "calls ~ food + offset(log(brood)) + (1|nest)")
add("owls", "nbinom1", "calls ~ food + arrival")
add("salamanders", "poisson", "count ~ spp + mined | mined", "count ~ mined + cover | 1",
  "count ~ mined + (1|site) + (1|spp)")
add("biochemists", "negative_binomial", "art ~ fem + kid5 + ment | ment")
add("sleepstudy", "gaussian", "Reaction ~ Days + (Days | Subject)", "Reaction ~ Days + (Days || Subject)",
  "Reaction ~ Days + (1 | Subject) + (0 + Days | Subject)")
add("lung", "cox", "Surv(time, status) ~ age + sex", "Surv(time, status) ~ 1",
  "Surv(time, status) ~ age + strata(sex)", "Surv(time, status + 1) ~ factor(sex) * ns(age, 2)",
  "Surv(time, event = status == 1) ~ age + strata(sex, ecog > 1)", "Surv(time) ~ weight_loss",
  "Surv(age - 39, time + age, status) ~ sex", "Surv(floor(time / 2), time, status) ~ sex + offset(age / 100)")

add("birthwt", "gaussian", "bwt ~ factor(10*age %/% 10)", "bwt ~ I(lwt*ftv %in% c(1,2))", "bwt ~ I(ftv %in% 2:1)",
  "bwt ~ I(ftv == \"1\")", "bwt ~ I((age>25) + (lwt>120) + smoke)", "bwt ~ I(!ftv)", "bwt ~ age + # years\n lwt # pounds",
  "bwt ~ I(factor(smoke):race)", "bwt ~ factor(ui, levels = c('1', '0'))", "bwt ~ dummy(race, 'white') + dummy(ftv)",
  "bwt ~ cut(age, c(1, 2, 3, 5) * 10)", "bwt ~ cut(lwt, seq(70, 250, length.out = 4))",
  "bwt ~ I(log(ftv - 0.5) > 0)", "bwt ~ ifelse(ftv > 3, NA, race == 'white')", "bwt ~ 1|race",
  "bwt ~ lwt + (0 + dummy(race, 'white') | ftv)")
add("lung", "cox", "Surv(time, status) ~ age * strata(sex)", "Surv(time, status) ~ age:strata(sex)",
  "Surv(time, status) ~ (ecog > 0) * strata(sex)", "Surv(time, status) ~ age * strata(sex, ecog > 1)",
  "Surv(time, status) ~ ifelse(is.na(weight_loss), 0, weight_loss) + is.na(weight_loss)")

jsonlite::write_json(cases, "formulas.json", auto_unbox = TRUE, digits = NA, pretty = TRUE)
