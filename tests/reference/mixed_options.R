# Writes mixed_options.json: links, weights, REML, zero parts, modes and R-squared, from lme4,
# glmmTMB and MuMIn.
suppressMessages({library(lme4); library(glmmTMB); library(MuMIn); library(jsonlite)})
invisible(Sys.setlocale("LC_COLLATE", "C"))
read <- function(path) read.csv(path, stringsAsFactors = TRUE)
sleep <- transform(read("mixed/sleepstudy.csv"), w = 1 + Days %% 3)
cbpp <- read("mixed/cbpp.csv")
owls <- transform(read("../../aicreport/data/owls.csv"), w = 1 + brood %% 2, rate = calls / brood, share = calls / 40)

described <- function(fit) {
  own <- if (inherits(fit, "glmmTMB")) function(x) x$cond else identity
  list(loglik = as.numeric(logLik(fit)), k = attr(logLik(fit), "df"), sigma = sigma(fit),
       intercept = own(fixef(fit))[[1]], se = sqrt(own(vcov(fit))[1, 1]),
       sd = I(unname(attr(own(VarCorr(fit))[[1]], "stddev"))),
       modes = unname(as.matrix(own(ranef(fit))[[1]])[1:3, , drop = FALSE]),
       fitted = unname(predict(fit, type = "response")[1:3]),
       typical = unname(predict(fit, type = "response", re.form = NA)[1:3]))
}
herds <- cbind(incidence, size - incidence) ~ period + (1 | herd)
nests <- calls ~ food + offset(log(brood)) + (1 | nest)
fits <- list(
  reml = lmer(Reaction ~ Days + (Days | Subject), sleep),
  weighted = lmer(Reaction ~ Days + (Days | Subject), sleep, weights = w, REML = FALSE),
  log_gaussian = glmmTMB(Reaction ~ Days + (1 | Subject), sleep, gaussian("log"), start = list(beta = c(5.5, 0), betadisp = 3.5)),
  probit = glmmTMB(herds, cbpp, binomial("probit")),
  cloglog = glmmTMB(herds, cbpp, binomial("cloglog")),
  inflated_binomial = glmmTMB(herds, cbpp, binomial, ziformula = ~1),
  weighted_poisson = glmmTMB(nests, owls, poisson, weights = w),
  factor_slope = glmmTMB(calls ~ food + (food | nest), owls, poisson),
  inflated_gamma = glmmTMB(rate ~ food + (1 | nest), owls, ziGamma("log"), ziformula = ~food),
  inflated_beta = glmmTMB(share ~ food + (1 | nest), owls, beta_family(), ziformula = ~1))
poisson_fit <- glmer(nests, owls, poisson)
r2 <- list(binomial = r.squaredGLMM(glmer(herds, cbpp, binomial))["theoretical", ],
           poisson = r.squaredGLMM(poisson_fit)["trigamma", ],
           negative_binomial = r.squaredGLMM(glmmTMB(calls ~ food + (1 | nest), owls, nbinom2))["trigamma", ],
           nbinom1 = r.squaredGLMM(glmmTMB(calls ~ food + (1 | nest), owls, nbinom1))["trigamma", ])
write_json(list(fits = lapply(fits, described), r2 = r2,
                c_hat = sum(residuals(poisson_fit, "pearson")^2) / df.residual(poisson_fit)),
           "mixed_options.json", auto_unbox = TRUE, digits = 8, pretty = TRUE)
