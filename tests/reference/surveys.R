# Writes surveys.json, frogs.csv, mallard.csv and aicreport/data/crossbill.csv, with unmarked and
# MuMIn. Run it from this folder. The data are unmarked's: crossbill is the 1999 season of the Swiss
# breeding bird survey (Schmid, Zbinden and Keller 2004), mallard is from the same survey (Kery,
# Royle and Schmid 2005), and frogs is the North American Amphibian Monitoring Program's calls of
# Pseudacris feriarum (Mossman and Weir 2005).
suppressMessages({library(unmarked); library(MuMIn); library(jsonlite)})
data(crossbill); data(mallard); data(frogs)
tight <- list(reltol = 1e-14, maxit = 2000)
numbered <- function(x, name) setNames(as.data.frame(unname(x)), paste0(name, seq_len(ncol(x))))
save <- function(x, path) write.csv(x, path, row.names = FALSE, na = "", quote = FALSE)

crossbills <- cbind(
  site = crossbill$id, elevation = crossbill$ele, forest = crossbill$forest,
  numbered(as.matrix(crossbill[paste0("det99", 1:3)]), "seen"),
  numbered(as.matrix(crossbill[paste0("date99", 1:3)]), "day"))
mallards <- cbind(mallard.site, numbered(mallard.y, "count"), numbered(mallard.obs$ivel, "ivel"),
                  numbered(mallard.obs$date, "date"))
frogs <- cbind(numbered(pfer.bin, "heard"), numbered(pfer.data[, , "MinAfterSunset"], "minutes"),
               numbered(pfer.data[, , "Temperature"], "temperature"))
save(crossbills, "../../aicreport/data/crossbill.csv"); save(mallards, "mallard.csv")
save(frogs, "frogs.csv")

# A visit that lacks any model's covariate is left out of every model, as aicreport leaves it.
frame <- function(make, data, y, sites, visits) {
  three <- function(name) as.matrix(data[paste0(name, 1:3)])
  y <- three(y)
  for (name in visits) y[is.na(three(name))] <- NA
  used <- rowSums(!is.na(y)) > 0
  make(y[used, ], siteCovs = if (length(sites)) data[used, sites],
       obsCovs = sapply(visits, function(name) three(name)[used, ], simplify = FALSE))
}
aicc <- function(fit) {
  k <- length(coef(fit))
  2 * fit@negLogLike + 2 * k + 2 * k * (k + 1) / (sampleSize(fit) - k - 1)
}
described <- function(fit, new) {
  predicted <- function(type) as.list(predict(fit, type, newdata = new)[c("Predicted", "SE")])
  list(loglik = -fit@negLogLike, k = length(coef(fit)), n = sampleSize(fit), aicc = aicc(fit),
       estimates = as.list(coef(fit)), se = as.list(SE(fit)),
       state = predicted("state"), detection = predicted("det"))
}
recorded <- function(fits, new) {
  list(new = as.list(new), models = lapply(fits, described, new))
}
# Every subset, averaged by MuMIn's par.avg with absent coefficients at zero.
searched <- function(detection, state, fit) {
  terms <- c(detection, state); first <- seq_along(terms) <= length(detection)
  held <- as.matrix(expand.grid(rep(list(c(FALSE, TRUE)), length(terms))))
  side <- function(chosen) paste("~", paste(c(1, terms[chosen]), collapse = "+"))
  fits <- apply(held, 1, function(row) fit(as.formula(paste(side(row & first), side(row & !first)))))
  values <- sapply(fits, aicc); weights <- as.numeric(Weights(values))
  average <- function(name) {
    of <- function(get) sapply(fits, function(f) if (name %in% names(get(f))) get(f)[[name]] else 0)
    as.list(par.avg(of(coef), of(SE), weights)[1:2])
  }
  list(aicc = sort(values), importance = as.list(setNames(drop(weights %*% held),
         paste0(ifelse(first, "detection_", ""), terms))),
       averages = sapply(names(coef(fits[[length(fits)]])), average, simplify = FALSE))
}

# MacKenzie and Bailey's statistic, from its definition: every history of every cohort.
histories <- function(fit) {
  y <- getY(fit@data); psi <- predict(fit, "state")$Predicted; p <- getP(fit)
  cohorts <- split(seq_len(nrow(y)), apply(is.na(y), 1, paste, collapse = ""))
  sum(sapply(cohorts, function(sites) {
    made <- !is.na(y[sites[1], ])
    sum(apply(expand.grid(rep(list(0:1), sum(made))), 1, function(h) {
      chances <- sapply(sites, function(i) psi[i] * prod(dbinom(h, 1, p[i, made])) +
                          (1 - psi[i]) * all(h == 0))
      observed <- sum(sapply(sites, function(i) all(y[i, made] == h)))
      (observed - sum(chances))^2 / sum(chances)
    }))
  }))
}
counts <- function(fit) sum((getY(fit@data) - fitted(fit))^2 / fitted(fit), na.rm = TRUE)
bootstrapped <- function(fit, statistic, nsim) {
  set.seed(1)
  drawn <- parboot(fit, statistic, nsim = nsim, parallel = FALSE)
  list(statistic = unname(drawn@t0), mean = mean(drawn@t.star), sd = sd(drawn@t.star), nsim = nsim)
}
each <- function(formulas, fit) sapply(formulas, function(f) fit(as.formula(f)), simplify = FALSE)
out <- list(versions = list(R = R.version.string, unmarked = format(packageVersion("unmarked")),
                            MuMIn = format(packageVersion("MuMIn"))))

# unmarked's optimiser needs covariates of about unit size.
crossbills <- transform(crossbills, elevation = elevation / 1000, forest = forest / 100,
                        day1 = day1 / 100, day2 = day2 / 100, day3 = day3 / 100)
birds <- frame(unmarkedFrameOccu, crossbills, "seen", c("elevation", "forest"), "day")
# Some of these models have two peaks, and unmarked's default start can lead to the lower.
highest <- function(f) {
  first <- do.call(occu, list(f, quote(birds), control = tight))
  set.seed(1)
  others <- replicate(10, do.call(occu, list(f, quote(birds), control = tight,
                                             starts = rnorm(length(coef(first)), sd = 2))))
  steep <- replace(coef(first), names(coef(first)) == "psi(Int)", -8)
  steep[names(steep) == "psi(elevation)"] <- 10
  others <- c(others, do.call(occu, list(f, quote(birds), control = tight, starts = unname(steep))))
  others <- Filter(function(fit) max(abs(coef(fit))) < 25, others)  # only finite peaks count
  Reduce(function(a, b) if (b@negLogLike < a@negLogLike - 1e-4) b else a, others, first)
}
fits <- each(c("~ 1 ~ 1", "~ day ~ forest", "~ day ~ elevation + I(elevation^2) + forest",
               "~ day + forest ~ elevation * forest"), highest)
new <- data.frame(elevation = c(0.5, 1.5), forest = c(0.2, 0.6), day = c(0.3, 0.8))
out$crossbill <- recorded(fits, new)
out$crossbill$search <- searched(c("day", "forest"), c("elevation", "forest"), highest)
out$crossbill$test <- bootstrapped(fits[[2]], histories, 300)

frogs[4:6] <- frogs[4:6] / 100; frogs[7:9] <- frogs[7:9] / 10
calls <- frame(unmarkedFrameOccu, frogs, "heard", NULL, c("minutes", "temperature"))
fits <- each(c("~ 1 ~ 1", "~ minutes ~ 1", "~ minutes + temperature ~ 1"),
             function(f) occu(f, calls, control = tight))
out$frogs <- recorded(fits, data.frame(minutes = c(0.5, 2), temperature = c(1, 1.5)))

ducks <- frame(unmarkedFramePCount, mallards, "count", c("elev", "length", "forest"),
               c("ivel", "date"))
new <- data.frame(elev = c(-1, 1), length = 0, forest = c(0.5, -1), ivel = c(0, 1), date = c(-1, 1))
for (mixture in c("ZIP", "NB", "P")) {
  fits <- each(c("~ 1 ~ 1", "~ date ~ elev + offset(length)",
                 "~ ivel + date + I(date^2) ~ length + elev + forest"),
               function(f) do.call(pcount, list(f, quote(ducks), K = 60, mixture = mixture,
                                                control = tight)))
  out[[paste0("mallard_", mixture)]] <- recorded(fits, new)
}
global <- pcount(~ date ~ elev + forest, ducks, K = 40, control = tight)
out$mallard_P$search <- searched("date", c("elev", "forest"),
                                 function(f) pcount(f, ducks, K = 60, control = tight))
out$mallard_P$test <- bootstrapped(global, counts, 150)
write_json(out, "surveys.json", auto_unbox = TRUE, digits = 10, pretty = TRUE)
