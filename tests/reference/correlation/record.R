# Writes fits.json: models with correlated errors by nlme, ape, phylolm and MuMIn. It also writes
# their data: flowers.csv, flowers.nwk, orthodont.csv, ovary.csv, rats.csv, traits.csv, traits.nwk
# and wheat.csv. Run it in this folder.
# Public data. nlme: Ovary (Pierson and Ginther 1987), Orthodont (Potthoff and Roy 1964), Wheat2
# (Stroup and Baenziger 1994), BodyWeight (Crowder and Hand 1990). phylolm: flowerSize and
# flowerTree (Davis et al. 2007). The traits and the tree with uneven tips are simulated here.
suppressMessages({library(nlme); library(phylolm); library(MuMIn); library(jsonlite)})
set.seed(19)

ovary <- data.frame(Mare = as.character(Ovary$Mare), Time = Ovary$Time, follicles = Ovary$follicles)
ovary <- ovary[order(ovary$Mare), ]
ovary$day <- ave(ovary$Time, ovary$Mare, FUN = seq_along)
ovary <- transform(ovary, s = sin(2 * pi * Time), c = cos(2 * pi * Time), w = 1 + day %% 3)
ovary$kept <- runif(nrow(ovary)) > 0.25
gappy <- ovary[ovary$kept, ]
orthodont <- with(Orthodont, data.frame(distance, age, Subject = as.character(Subject),
  Sex = as.character(Sex), visit = (age - 6) / 2))
wheat <- with(Wheat2, data.frame(yield, latitude, longitude, Block = paste0("b", Block),
  variety = as.character(variety)))
rats <- with(BodyWeight, data.frame(weight, Time, Rat = paste0("r", Rat), Diet = paste0("d", Diet)))
data(flowerSize); data(flowerTree)
flowers <- data.frame(species = rownames(flowerSize), size = flowerSize$log_transformed_size,
  row.names = rownames(flowerSize))
uneven <- read.tree(text = write.tree(di2multi(rtree(70), 0.1)))
traits <- data.frame(species = uneven$tip.label, a = rTrait(1, uneven), b = rnorm(70), c = rnorm(70))
traits$y <- 0.5 * traits$a + 0.3 * traits$b + rTrait(1, uneven) + rnorm(70, sd = 0.6)
traits <- traits[sample(70, 60), ]
for (name in c("ovary", "orthodont", "wheat", "rats", "flowers", "traits"))
  write.csv(get(name), paste0(name, ".csv"), row.names = FALSE)
write.tree(flowerTree, "flowers.nwk", digits = 15)
write.tree(uneven, "traits.nwk", digits = 15)

limits <- function(fit) {
  all <- tryCatch(intervals(fit, which = "var-cov"), error = function(e) NULL)
  if (is.null(all$corStruct)) NULL else unname(all$corStruct[, c(2, 1, 3), drop = FALSE])
}
of_nlme <- function(fit, residuals = FALSE) {
  beta <- if (inherits(fit, "lme")) fixef(fit) else coef(fit)
  record <- list(loglik = c(logLik(fit)), k = attr(logLik(fit), "df"), coef = I(unname(beta)),
    se = I(unname(sqrt(diag(vcov(fit))))), sigma = fit$sigma)
  record$correlation <- limits(fit)
  if (residuals) record$normalised <- signif(unname(c(resid(fit, type = "normalized"))), 7)
  if (residuals && inherits(fit, "gls")) record$p <- unname(summary(fit)$tTable[, 4])
  record
}
of_phylolm <- function(formula, data, tree, model, ...) {
  fit <- phylolm(formula, data, keep.tip(tree, rownames(data)), model, ...)
  record <- list(loglik = fit$logLik, k = fit$p, coef = I(unname(coef(fit))),
    se = I(unname(sqrt(diag(vcov(fit))))))
  record$parameter <- fit$optpar
  record
}
cycle <- follicles ~ s + c
tight <- lmeControl(msMaxIter = 500, maxIter = 200)
fits <- list()
for (method in c("ML", "REML")) {
  plain <- function(...) of_nlme(gls(..., method = method))
  mixed <- function(...) of_nlme(do.call(lme, list(..., method = method, control = tight)))
  fits[[method]] <- list(
    independent = plain(cycle, ovary),
    ar1 = of_nlme(gls(cycle, ovary, corAR1(form = ~ 1 | Mare), method = method), TRUE),
    one_series = plain(cycle, ovary, corAR1()),
    gaps = plain(cycle, gappy, corAR1(0.5, ~ day | Mare)),
    car1 = plain(cycle, ovary, corCAR1(0.01, ~ Time | Mare)),
    weights = plain(cycle, ovary, corAR1(form = ~ 1 | Mare), varFixed(~ I(1 / w))),
    ar2 = plain(cycle, ovary, corARMA(form = ~ 1 | Mare, p = 2)),
    ma2 = plain(cycle, ovary, corARMA(form = ~ 1 | Mare, q = 2)),
    arma = of_nlme(gls(cycle, ovary, corARMA(form = ~ 1 | Mare, p = 1, q = 1), method = method), TRUE),
    arma_gaps = plain(cycle, gappy, corARMA(c(0.5, 0.1, 0.1), ~ day | Mare, p = 2, q = 1)),
    mixed_ar1 = of_nlme(lme(cycle, ovary, ~ 1 | Mare, corAR1(), method = method), TRUE),
    mixed_arma = mixed(cycle, ovary, list(Mare = pdDiag(~ s)), corARMA(p = 1, q = 1)),
    by_sex = plain(distance ~ age * Sex, orthodont, weights = varIdent(form = ~ 1 | Sex)),
    ar1_by_sex = plain(distance ~ age * Sex, orthodont, corAR1(form = ~ visit | Subject),
      varIdent(form = ~ 1 | Sex)),
    mixed_by_sex = mixed(distance ~ age * Sex, orthodont, ~ 1 | Subject,
      weights = varIdent(form = ~ 1 | Sex)),
    everything = mixed(distance ~ age * Sex, orthodont, ~ 1 | Subject, corAR1(form = ~ visit),
      varExp(form = ~ age)),
    slopes = mixed(weight ~ Time * Diet, rats, ~ Time | Rat, corAR1(0.8, ~ Time)),
    nested = mixed(weight ~ Time, rats, ~ 1 | Diet / Rat, corAR1(0.9, ~ Time)),
    exponential = plain(yield ~ Block, wheat, corExp(form = ~ latitude + longitude)),
    gaussian = plain(yield ~ Block, wheat, corGaus(c(10, 0.3), ~ latitude + longitude, nugget = TRUE)),
    # By REML, the peak near 28 is lower than the limit at long ranges.
    spherical = plain(yield ~ variety - 1, wheat,
      corSpher(if (method == "ML") c(28, 0.2) else c(2000, 0.004), ~ latitude + longitude, nugget = TRUE)),
    mixed_spatial = mixed(yield ~ latitude, wheat, ~ 1 | Block,
      corExp(c(5, 0.2), ~ latitude + longitude, nugget = TRUE))
  )
}
kinds <- c(brownian = "BM", lambda = "lambda", ou = "OUrandomRoot", ou_fixed_root = "OUfixedRoot")
fits$flowers <- lapply(kinds, function(model) of_phylolm(size ~ 1, flowers, flowerTree, model))
fits$traits <- lapply(kinds[1:2], function(model) of_phylolm(y ~ a + b, traits, uneven, model))
fits$traits$ou <- of_nlme(gls(y ~ a + b, traits,
  corMartins(1, keep.tip(uneven, traits$species), ~ species), method = "ML"))
fits$traits$ou_fixed_root <- of_phylolm(y ~ a + b, traits, uneven, "OUfixedRoot")

# The standard errors of lme are those of vcov, as in AICcmodavg; its summary inflates them.
averaged <- function(global) {
  table <- suppressMessages(dredge(global, ct.args = if (inherits(global, "lme")) list(adjustSigma = FALSE)))
  full <- coefTable(model.avg(table), full = TRUE, adjust.se = FALSE)
  list(aicc = table$AICc, k = table$df, terms = rownames(full), coef = unname(full[, 1]),
    se = unname(full[, 2]))
}
options(na.action = "na.fail")
known <- keep.tip(uneven, traits$species)
fits$searches <- list(
  gls = averaged(gls(follicles ~ s + c + Time, ovary, corAR1(form = ~ 1 | Mare), method = "ML")),
  lme = averaged(lme(follicles ~ s + c + Time, ovary, ~ 1 | Mare, corAR1(), method = "ML")),
  phylolm = averaged(phylolm(y ~ a + b + c, traits, known, "lambda"))
)
write_json(fits, "fits.json", auto_unbox = TRUE, digits = 10)
