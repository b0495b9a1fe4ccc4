# Times R's fits of some formulas with correlated errors: Rscript correlation.R JOB FOLDER.
arguments <- commandArgs(TRUE)
suppressMessages({library(nlme); library(phylolm); library(MuMIn)})
options(na.action = "na.fail", warn = -1)
d <- read.csv(file.path(arguments[2], "data.csv"))
formulas <- lapply(unlist(jsonlite::read_json(file.path(arguments[2], "formulas.json"))), as.formula)
search <- function(global) function() {
  table <- suppressMessages(dredge(global))
  sw(table)
  model.avg(table)
}
global <- formulas[[1]]
job <- switch(arguments[1],
  gls = search(do.call(gls, list(global, quote(d), quote(corAR1(form = ~ time | group)), method = "ML"))),
  lme = search(do.call(lme, list(global, quote(d), ~ 1 | group, quote(corAR1(form = ~ time)), method = "ML"))),
  spatial = function() lapply(formulas, function(f) gls(f, d, corExp(form = ~ east + north), method = "ML")),
  nugget = function() lapply(formulas, function(f) gls(f, d, corExp(form = ~ east + north, nugget = TRUE), method = "ML")),
  phylolm = {
    tree <- read.tree(file.path(arguments[2], "tree.nwk"))
    rownames(d) <- d$species
    function() lapply(formulas, function(f) phylolm(f, d, tree, "lambda"))
  }
)
cat("\n", system.time(job())[["elapsed"]], "\n")
