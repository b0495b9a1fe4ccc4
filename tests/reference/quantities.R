# Writes quantities.csv, an unbalanced simulated experiment, and quantities.json: the marginal
# means, contrasts and slopes that emmeans gives for models of it. Run it in this folder.
suppressMessages({
  library(emmeans); library(lmerTest); library(glmmTMB); library(survival); library(ordinal)
  library(jsonlite)
})
set.seed(17)
n <- 150
d <- data.frame(
  a = sample(c("a1", "a2", "a3", "a4"), n, TRUE, c(4, 3, 2, 1.5)),
  b = sample(c("b1", "b2", "b3"), n, TRUE, c(3, 2, 1.5)),
  c = sample(c("c1", "c2"), n, TRUE, c(2, 1)),
  s = rbinom(n, 1, 0.3), x = round(runif(n, 20, 80), 1), hours = round(runif(n, 1, 6), 1),
  g = sample(sprintf("g%02d", 1:10), n, TRUE, 3:12)
)
d$treated <- ifelse(d$g %in% c("g01", "g04", "g06", "g09"), "yes", "no")
eta <- with(d, 0.3 * as.integer(factor(a)) - 0.4 * (b == "b2") + 0.3 * s + 0.01 * x * (c == "c2") - 0.8)
u <- rnorm(10, 0, 0.5)[factor(d$g)]
d$y <- round(exp(1 + eta / 2 + u / 2 + rnorm(n, 0, ifelse(d$c == "c1", 0.25, 0.4))), 3)
d$event <- rbinom(n, 1, plogis(eta))
d$count <- rnbinom(n, mu = d$hours * exp(eta + u), size = 4) * rbinom(n, 1, ifelse(d$c == "c1", 0.7, 0.45))
d$time <- round(rweibull(n, 1.5, 20 * exp(-eta / 2)), 2) + 0.01
d$status <- rbinom(n, 1, 0.8)
d$grade <- as.integer(cut(eta + rlogis(n), c(-Inf, -0.5, 1, Inf)))
write.csv(d, "quantities.csv", row.names = FALSE)
gap <- subset(d, !(a == "a2" & b == "b3"))

# Each table is a list of estimate, SE, limits and any P, without the rows that are not estimable.
numbers <- function(grid, ...) {
  table <- as.data.frame(summary(grid, infer = TRUE, ...))
  at <- match("SE", names(table))
  table <- table[!is.na(table$SE), ]
  list(estimate = table[[at - 1]], se = table$SE, lower = table[[at + 2]], upper = table[[at + 3]],
       pvalue = table$p.value)
}
both <- function(fit, specs, ..., type = "response", ratios = FALSE) {
  grid <- suppressMessages(emmeans(fit, specs, ...))
  list(means = numbers(grid, type = type),
       pairs = numbers(pairs(grid), type = if (ratios) "response" else "link"))
}
linear <- lm(y ~ a * b + c * x + s, d)
cells <- suppressMessages(emmeans(linear, ~ a))
mixed <- lmer(y ~ treated + a * c + x + (1 | g), d)
zeros <- glmmTMB(count ~ a + b + offset(log(hours)), d, nbinom2, ziformula = ~ c + s)
spread <- glmmTMB(y ~ a, d, dispformula = ~ c + b)
trend <- emtrends(lm(y ~ a * x + b * x + c, d), ~ a, var = "x")
out <- list(
  linear = both(linear, ~ a), by = both(linear, ~ a | b), two = both(linear, ~ b * c),
  at = both(linear, ~ c, at = list(x = 70, b = c("b1", "b3"))),
  indicator = both(linear, ~ s),
  empty = both(lm(y ~ a * b + x, gap), ~ a), empty_by = both(lm(y ~ a * b + x, gap), ~ a | b),
  beside_empty = list(pairs = numbers(pairs(emmeans(lm(y ~ a * b + c, gap), ~ c)))),
  nested = both(lm(y ~ treated / g + a, d), ~ treated),
  beside_nested = both(lm(y ~ treated + g + a, d), ~ a),
  curved = both(lm(y ~ a + poly(x, 2) + log(hours), d), ~ a),
  logged = both(lm(log(y) ~ a + b, d), ~ a, ratios = TRUE),
  root = both(lm(sqrt(y) ~ a + b, d), ~ a),
  logistic = both(glm(event ~ a + b + x, binomial, d), ~ a, ratios = TRUE),
  probit = both(glm(event ~ a + b + x, binomial("probit"), d), ~ a),
  poisson = both(glm(count ~ b * c + offset(log(hours)), poisson, d), ~ b | c, ratios = TRUE),
  gamma = both(glm(y ~ a + b, Gamma("inverse"), d), ~ a, df = Inf),
  mixed = both(mixed, ~ a | c, lmer.df = "satterthwaite"),
  between = both(mixed, ~ treated, lmer.df = "satterthwaite"),
  glmm = both(glmmTMB(count ~ a + b + (1 | g), d, poisson), ~ a, ratios = TRUE),
  counts = both(zeros, ~ a, type = "link"), zero = both(zeros, ~ c, component = "zi", ratios = TRUE),
  dispersion = both(spread, ~ c, component = "disp", type = "link", df = Inf),
  weibull = both(survreg(Surv(time, status) ~ a + b + x, d), ~ a, ratios = TRUE, df = Inf),
  cox = both(coxph(Surv(time, status) ~ a + b + x, d), ~ a, ratios = TRUE)["pairs"],
  ordinal = both(clm(factor(grade) ~ a + b + x, data = d), ~ a)["pairs"],
  adjusted = sapply(c("bonferroni", "holm", "sidak", "none"), simplify = FALSE,
                    function(method) numbers(pairs(cells, adjust = method))),
  reference = numbers(contrast(cells, "trt.vs.ctrl", ref = 2, adjust = "none")),
  slopes = numbers(trend), slope_pairs = numbers(pairs(trend)),
  tangents = numbers(emtrends(glm(event ~ c * x + I(x^2), binomial, d), ~ c, var = "x",
                              regrid = "response", delta.var = 1e-5))
)
write_json(out, "quantities.json", digits = 10)
