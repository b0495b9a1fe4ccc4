# DHARMa on the data sets that checks.py wrote.
# Rscript checks.R FILE FAMILY FORMULA TESTS prints each test's P-values; with "timed", its seconds.
suppressPackageStartupMessages({library(DHARMa); library(lme4); library(glmmTMB)})
arguments <- commandArgs(TRUE)
data <- read.csv(arguments[1])
family <- arguments[2]
formula <- as.formula(arguments[3])
tests <- strsplit(arguments[4], ",")[[1]]

fitted_to <- function(d) {
  if (family == "negative_binomial") return(do.call(glmmTMB, list(formula, d, nbinom2)))
  if (is.null(findbars(formula))) return(do.call(glm, list(formula, family, d)))
  if (family == "gaussian") return(do.call(lmer, list(formula, d, REML = FALSE)))
  do.call(glmer, list(formula, d, family))
}

pvalues <- function(fit, d) {
  r <- simulateResiduals(fit)
  sapply(tests, function(test) switch(test,
    uniformity = testUniformity(r, plot = FALSE),
    dispersion = testDispersion(r, plot = FALSE),
    zeros = testZeroInflation(r, plot = FALSE),
    pattern = testQuantiles(r, plot = FALSE),
    autocorrelation = testTemporalAutocorrelation(r, d$time, plot = FALSE),
    spatial = testSpatialAutocorrelation(r, d$east, d$north, plot = FALSE)
  )$p.value)
}

quietly <- function(job) {
  capture.output(value <- suppressMessages(suppressWarnings(job)))
  value
}

if (identical(arguments[5], "timed")) {
  fit <- quietly(fitted_to(data))
  times <- replicate(3, system.time(quietly(pvalues(fit, data)))[["elapsed"]])
  cat(min(times))
} else {
  rows <- lapply(split(data, data$set), function(d) quietly(pvalues(fitted_to(d), d)))
  cat(jsonlite::toJSON(as.data.frame(do.call(rbind, rows)), dataframe = "columns", na = "null"))
}
