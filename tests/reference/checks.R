# Writes checks.json: diagnostics from stats, survival and lme4. It also holds nlme's Ovary data
# (Pierson and Ginther 1987, as in Pinheiro and Bates 2000), and R's lh series (Diggle 1990).
suppressMessages({library(survival); library(lme4); library(splines)})
lung <- read.csv("../../aicreport/data/lung.csv")
cgd <- read.csv("cgd.csv")
births <- read.csv("../../aicreport/data/birthwt.csv")
sleep <- read.csv("sleepstudy.csv")
zph <- function(fit) unname(cox.zph(fit)$table["GLOBAL", c("chisq", "p")])
linear <- lm(bwt ~ lwt + smoke, births)
knots <- quantile(births$lwt, c(0.05, 0.35, 0.65, 0.95))
curved <- lm(bwt ~ ns(lwt, knots = knots[2:3], Boundary.knots = knots[c(1, 4)]) + smoke, births)
mixed <- lmer(Reaction ~ Days + (1 | Subject), sleep, REML = FALSE)
# Generalised least squares without each subject, at the whole fit's variances.
x <- getME(mixed, "X")
v <- as.matrix(tcrossprod(getME(mixed, "Z") %*% getME(mixed, "Lambda"))) + diag(nrow(x))
shifts <- sapply(split(seq_len(nrow(x)), sleep$Subject), function(out) {
  w <- solve(v[-out, -out], x[-out, ])
  shift <- solve(crossprod(w, x[-out, ]), crossprod(w, sleep$Reaction[-out])) - fixef(mixed)
  drop(t(shift) %*% solve(as.matrix(vcov(mixed)), shift)) / 2
})
box <- Box.test(residuals(arima(lh, c(1, 0, 0), method = "ML")), 9, "Ljung-Box", fitdf = 1)
counts <- glm(ftv ~ age + lwt, poisson, transform(births, ftv = round(bwt / 100)))
jsonlite::write_json(list(
  hazards = list(
    plain = zph(coxph(Surv(time, status) ~ age + sex + ecog, lung)),
    strata = zph(coxph(Surv(time, status) ~ age + ecog + strata(sex), lung)),
    entry = zph(coxph(Surv(tstart, tstop, status) ~ treat + age, cgd))
  ),
  cook = unname(cooks.distance(linear)),
  cook_of_groups = as.list(shifts),
  spline = unname(unlist(anova(linear, curved)[2, c("F", "Pr(>F)")])),
  shapiro = unname(shapiro.test(rstandard(lm(lwt ~ age, births)))$statistic),
  pearson = sum(residuals(counts, "pearson")^2) / df.residual(counts),
  lh = as.numeric(lh), ljung_box = unname(c(box$statistic, box$p.value)),
  holm = p.adjust(c(0.04, 0.001, 0.03, 0.5), "holm"),
  ovary = as.list(transform(as.data.frame(nlme::Ovary), Mare = as.character(Mare)))
), "checks.json", digits = 10, auto_unbox = TRUE)
