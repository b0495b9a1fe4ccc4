# Times unmarked for surveys.py: Rscript surveys.R FOLDER. Loading and set-up are not timed.
folder <- commandArgs(TRUE)[1]
suppressMessages(library(unmarked))
job <- jsonlite::read_json(file.path(folder, "job.json"), simplifyVector = TRUE)
d <- read.csv(file.path(folder, "data.csv"))
make <- if (job$counts) unmarkedFramePCount else unmarkedFrameOccu
survey <- make(matrix(d$y, ncol = job$visits, byrow = TRUE), obsCovs = d[c("w1", "w2", "w3")],
               siteCovs = d[!duplicated(d$site), c("x1", "x2", "x3")])
# pcount's default bound is 100 above the largest count. A lower one is quicker, and is enough here.
fit <- function(text) {
  if (!job$counts) return(do.call(occu, list(as.formula(text), quote(survey))))
  do.call(pcount, list(as.formula(text), quote(survey), K = max(d$y) + 20))
}
global <- fit(job$global)
search <- system.time(fits <- lapply(job$formulas, fit))[["elapsed"]]
chi_squared <- function(fit) {
  expected <- fitted(fit)
  sum((getY(fit@data) - expected)^2 / expected)
}
invisible(capture.output(
  bootstrap <- system.time(parboot(global, chi_squared, job$nsim, parallel = FALSE))[["elapsed"]]))
cat(jsonlite::toJSON(list(search = search, bootstrap = bootstrap,
                          loglik = sapply(fits, function(f) -f@negLogLike)), digits = 10))
