# R's side of families.py:  Rscript families.R JOB FOLDER
suppressMessages({library(glmmTMB); library(ordinal); library(survival); library(MuMIn); library(jsonlite)})
options(na.action = "na.fail", warn = -1)
job <- commandArgs(TRUE)[1]
folder <- commandArgs(TRUE)[2]
data <- read.csv(file.path(folder, "data.csv"), stringsAsFactors = TRUE)
if (!is.null(data$grade)) data$grade <- ordered(data$grade)

# The call names `data`, so that MuMIn can run it again.
call_of <- function(case) {
  formula <- as.formula(case$formula, globalenv())
  if (startsWith(case$formula, "Surv")) return(bquote(survreg(.(formula), data = data, dist = .(case$family))))
  if (case$family == "ordinal") return(bquote(clmm(.(formula), data = data)))
  if (case$family == "gaussian" && is.null(case$dispersion))
    return(bquote(lme4::lmer(.(formula), data = data, REML = FALSE)))
  family <- switch(case$family, negative_binomial = "nbinom2", beta_binomial = "betabinomial",
                   truncated_negative_binomial = "truncated_nbinom2", case$family)
  bquote(glmmTMB(.(formula), data = data, family = .(as.name(family)),
                 ziformula = .(as.formula(c(case$zi, "~0")[1], globalenv())),
                 dispformula = .(as.formula(c(case$dispersion, "~1")[1], globalenv()))))
}

# The median CPU time of up to nine runs after a first; one run if that takes over 0.7 s.
seconds <- function(run) {
  times <- c()
  while (length(times) < 10 && sum(times) < 0.7)
    times <- c(times, sum(system.time(run(), gcFirst = FALSE)[1:2]))
  median(if (length(times) > 1) times[-1] else times)
}

search_seconds <- function(case) {
  # survreg is quick enough to search in full, and then the overheads are not scaled too.
  whole <- startsWith(case$formula, "Surv")
  if (!whole) case$formula <- sub(" + x5 + x6", "", case$formula, fixed = TRUE)
  global <- eval(call_of(case), globalenv())
  terms <- getAllTerms(global)
  fixed <- if (!whole) terms[grepl("x1|x2|\\(z\\)", terms)]
  seconds(function() {
    all <- suppressMessages(dredge(global, fixed = fixed))
    stopifnot(nrow(all) == if (whole) 64 else 4)
    sw(all); model.avg(all)
  }) * if (whole) 1 else 16
}

times <- lapply(fromJSON(file.path(folder, "cases.json"), simplifyVector = FALSE), function(case) {
  call <- call_of(case)
  time <- if (job == "search") search_seconds(case) else seconds(function() suppressMessages(eval(call, globalenv())))
  list(deparse(call[[1]]), time)
})
write_json(times, file.path(folder, "times.json"), auto_unbox = TRUE, digits = 8)
