# Writes unbalanced.csv (simulated) and small_samples.json: intervals and Type II tests from
# lmerTest, emmeans, nlme and car.
suppressMessages({library(lmerTest); library(car); library(survival); library(emmeans); library(nlme)})
set.seed(4)
g <- rep(1:9, c(3, 12, 5, 9, 4, 14, 7, 6, 10))
n <- length(g)
d <- data.frame(g = paste0("g", g), h = sample(paste0("h", 1:5), n, TRUE), t = c("a", "b", "c")[c(1, 1, 1, 1, 2, 2, 3, 3, 3)][g],
                f = sample(c("u", "v", "w"), n, TRUE, c(0.5, 0.3, 0.2)), x = round(rnorm(n, 50, 2), 2), z = round(rnorm(n), 2))
eta <- rnorm(9)[g] + rnorm(9, 0, 0.6)[g] * d$z + 0.5 * (d$t == "b") + 0.4 * (d$f == "v") + 0.2 * (d$x - 50) + rnorm(5, 0, 0.6)[factor(d$h)]
d <- transform(d, y = round(eta + rnorm(n), 3), count = rpois(n, exp(1 + eta / 3)), size = round(rgamma(n, 4, 4 / exp(eta / 3)), 3), event = rbinom(n, 1, 0.8))
write.csv(d, "unbalanced.csv", row.names = FALSE)
d <- read.csv("unbalanced.csv", stringsAsFactors = TRUE)

rows <- function(table, columns) {
  table <- as.data.frame(table)[rownames(table) != "Residuals", columns, drop = FALSE]
  setNames(lapply(seq_len(nrow(table)), function(i) unlist(table[i, ], use.names = FALSE)), rownames(table))
}
tight <- lmerControl(optimizer = "bobyqa", optCtrl = list(rhoend = 1e-10))
mixed <- function(formula) {
  fit <- do.call(lmer, list(as.formula(formula), data = quote(d), control = tight))
  means <- emmeans(fit, "t", lmer.df = "satterthwaite")
  list(coefficients = rows(coef(summary(fit)), 1:5), tests = rows(anova(fit, type = 2), 3:6),
       differences = unname(rows(confint(pairs(means, adjust = "none")), 2:6)), wald = rows(Anova(fit), c(2, 1, 3)))
}
formulas <- c("y ~ t * f + x + (1 | g)", "y ~ t + z + (z | g)", "y ~ t + f + (1 | g) + (1 | h)", "y ~ t * x + (1 | g)")
gap <- subset(d, !(t == "b" & f == "w"))
jsonlite::write_json(list(
  mixed = sapply(formulas, mixed, simplify = FALSE),
  linear = rows(Anova(lm(y ~ t * f + t * x, d)), 2:4),
  weighted = rows(Anova(lm(y ~ t * f + x, d, weights = size)), 2:4),
  empty_cell = rows(suppressMessages(Anova(lm(y ~ t * f + x, gap))), 2:4),
  robust = rows(suppressMessages(Anova(lm(y ~ t * x + f, d), white.adjust = "hc1")), 1:3),
  poisson = rows(Anova(glm(count ~ t * f + x, poisson, d)), c(2, 1, 3)),
  poisson_wald = rows(Anova(glm(count ~ t * x + f, poisson, d), test.statistic = "Wald"), 1:3),
  gamma = rows(Anova(glm(size ~ t * f + x, Gamma("log"), d, epsilon = 1e-12)), c(2, 1, 3)),
  gamma_f = rows(Anova(glm(size ~ t * f + x, Gamma("log"), d, epsilon = 1e-12), test.statistic = "F"), 2:4),
  cox = rows(Anova(coxph(Surv(size, event) ~ t * f + x, d)), c(2, 1, 3)),
  glmm_wald = rows(Anova(glmmTMB::glmmTMB(count ~ t * z + f + (1 | g), d, poisson)), c(2, 1, 3)),
  sequence = rows(anova(glm(count ~ 1, poisson, d), glm(count ~ x, poisson, d), glm(count ~ x + t, poisson, d), test = "Chisq")[-1, ], 3:5)
), "small_samples.json", digits = 10, auto_unbox = TRUE)
