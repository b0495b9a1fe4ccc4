# Writes cement_ols.json, cement_dredge.json, birthwt_logit.json, birthwt_dredge.json,
# birthwt_marginality.json, birthwt_gamma.json, warpbreaks_qaicc.json, quine_negbin.json,
# sleepstudy_mixed.json, biochemists_zip.json and lung_cox.json: tables, averages and searches from
# MuMIn. It also writes their data: warpbreaks.csv (Tippett 1950), quine.csv (Quine, in Aitkin 1978),
# sleepstudy.csv (Belenky et al. 2003), biochemists.csv (Long 1990) and lung.csv (Loprinzi et al. 1994).
source("recording.R")

d <- packaged("cement")
m <- c(a = "y ~ x1 + x2", b = "y ~ x1 + x2 + x4", c = "y ~ x1 + x2 + x3", d = "y ~ x1 + x4",
       e = "y ~ x1 + x3 + x4", f = "y ~ x3 + x4", global = "y ~ x1 + x2 + x3 + x4", null = "y ~ 1")
record("cement_ols", "cement", "ols", m, inference_of(fit_all(m, "lm", d), d))
record("cement_dredge", "cement", "ols", m["global"], dredge_of(lm(y ~ x1 + x2 + x3 + x4, d), d))

d <- packaged("birthwt")
m <- c(null = "low ~ 1", mother = "low ~ age + lwt", habits = "low ~ smoke + race",
       health = "low ~ lwt + ht + ui", most = "low ~ lwt + race + smoke + ht",
       global = "low ~ age + lwt + race + smoke + ht + ui")
record("birthwt_logit", "birthwt", "binomial", m, inference_of(fit_all(m, "glm", d, family = binomial), d))
record("birthwt_dredge", "birthwt", "binomial", m["global"], dredge_of(glm(as.formula(m["global"]), binomial, d), d))
g <- c(global = "bwt ~ lwt * smoke + race * smoke + ht")
record("birthwt_marginality", "birthwt", "ols", g, dredge_of(lm(as.formula(g), d), d)[c("dredge_count", "dredge_top")])
m <- c(null = "bwt ~ 1", weight = "bwt ~ lwt", habits = "bwt ~ smoke + race", global = "bwt ~ lwt + smoke + race")
f <- fit_all(m, "glm", d, family = Gamma("log"))
maximum <- function(x) optimize(function(s) sum(dgamma(x$y, s, s / fitted(x), log = TRUE)), c(.01, 500), maximum = TRUE, tol = 1e-9)$objective
record("birthwt_gamma", "birthwt", "gamma_log", m,
       list(table = table_from(sapply(f, maximum), sapply(f, function(x) x$rank + 1), nrow(d))))

d <- dataset("warpbreaks", warpbreaks)
m <- c(null = "breaks ~ 1", w = "breaks ~ wool", t = "breaks ~ tension", both = "breaks ~ wool + tension")
record("warpbreaks_qaicc", "warpbreaks", "poisson", m,
       inference_of(fit_all(m, "glm", d, family = poisson), d, rows = c(1, 12, 30, 50), c_hat = 3.8), c_hat = 3.8)

d <- dataset("quine", MASS::quine)
m <- c(null = "Days ~ 1", eth = "Days ~ Eth", age = "Days ~ Eth + Age", global = "Days ~ Eth + Age + Sex + Lrn")
record("quine_negbin", "quine", "negbin", m, list(table = table_of(fit_all(m, MASS::glm.nb, d))))

d <- dataset("sleepstudy", lme4::sleepstudy)
m <- c(null = "Reaction ~ 1", days = "Reaction ~ Days")
f <- fit_all(sapply(m, paste, "+ (Days | Subject)"), lme4::lmer, d, REML = FALSE)
record("sleepstudy_mixed", "sleepstudy", "mixed_ml", m, list(table = table_of(f)), groups = "Subject", re_formula = "~Days")

d <- dataset("biochemists", pscl::bioChemists)
m <- c(null = "art ~ 1", mentor = "art ~ ment", global = "art ~ ment + fem + kid5")
f <- fit_all(sapply(m, paste, "| 1"), pscl::zeroinfl, d)
record("biochemists_zip", "biochemists", "zip", m, list(table = table_of(f)))

d <- dataset("lung", setNames(na.omit(survival::lung[c("time", "status", "age", "sex", "ph.ecog")]), c("time", "status", "age", "sex", "ecog")) |> transform(status = status - 1))
m <- c(age = "time ~ age", sex = "time ~ sex + ecog", global = "time ~ age + sex + ecog")
f <- fit_all(sapply(m, sub, pattern = "time", replacement = "survival::Surv(time, status)"), survival::coxph, d)
record("lung_cox", "lung", "cox_efron", m, list(table = table_from(loglik_of(f), k_of(f), sum(d$status))), status = "status")
