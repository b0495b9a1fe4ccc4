# Times one job in R: Rscript peers.R JOB FOLDER. Loading and set-up are not timed.
arguments <- commandArgs(TRUE)
suppressMessages(library(MuMIn))
options(na.action = "na.fail", warn = -1)
d <- read.csv(file.path(arguments[2], "data.csv"), stringsAsFactors = TRUE)
formulas <- lapply(unlist(jsonlite::read_json(file.path(arguments[2], "formulas.json"))), as.formula)
fit_all <- function(fitter, ...) lapply(formulas, function(f) do.call(fitter, list(f, data = quote(d), ...)))
search <- function(global, most = NA) function() {
  table <- suppressMessages(dredge(global, m.lim = c(0, most)))
  sw(table)
  model.avg(table)
}
draws <- function() lapply(c(0, 0.1), function(shift) {
  t(sapply(rnorm(4000, mean(d$y) + shift, 0.03), function(m) dnorm(d$y, m, sd(d$y), log = TRUE)))
})

# The likelihoods beyond glm, each as a function of a formula and the name of a data frame.
likelihood <- function(name) {
  suppressMessages({ library(survival); library(MASS); library(nnet) })
  d$grade <<- factor(d$grade, ordered = TRUE)
  d$choice <<- factor(d$choice)
  call <- switch(name,
    cox = list("coxph"), ordered = list("polr", Hess = TRUE), negbin = list("glm.nb"),
    inflated = { suppressMessages(library(pscl)); list("zeroinfl") }, beta = { library(betareg); list("betareg") },
    multinomial = list("multinom", trace = FALSE))
  function(f, data, ...) do.call(call[[1]], c(list(f, data = data), modifyList(call[-1], list(...))), envir = globalenv())
}
likelihood_job <- function(verb, name) {
  fit <- likelihood(name)
  if (verb == "search") return(search(fit(formulas[[1]], quote(d))))
  lighter <- if (name == "ordered") list(Hess = FALSE)
  function() for (i in 1:10) {
    resample <<- d[sample(nrow(d), replace = TRUE), ]
    which.min(sapply(formulas, function(f) AICc(do.call(fit, c(list(f, quote(resample)), lighter), quote = TRUE))))
  }
}

job <- switch(arguments[1],
  model.sel = { fits <- fit_all("lm"); function() model.sel(fits) },
  model.sel.glm = { fits <- fit_all("glm", family = quote(binomial)); function() model.sel(fits) },
  model.avg = { fits <- fit_all("lm"); function() coefTable(model.avg(fits), full = TRUE) },
  predict = { average <- model.avg(fit_all("lm")); new <- d[1:200, ]; function() predict(average, new, se.fit = TRUE) },
  bootstrap = function() for (i in 1:200) {
    resample <- d[sample(nrow(d), replace = TRUE), ]
    which.min(sapply(formulas, function(f) AICc(lm(f, resample))))
  },
  dredge.lm = search(fit_all("lm")[[1]]),
  dredge.logistic = search(fit_all("glm", family = quote(binomial))[[1]]),
  dredge.poisson = search(fit_all("glm", family = quote(poisson))[[1]]),
  pairs.lm = search(fit_all("lm")[[1]], 2),
  pairs.logistic = search(fit_all("glm", family = quote(binomial))[[1]], 2),
  leaps = {
    x <- as.matrix(d[grep("^x", names(d))])
    function() leaps::regsubsets(x, d$y, nbest = 100, nvmax = ncol(x), really.big = TRUE)
  },
  gic = { fits <- fit_all("lm"); function() model.sel(fits, rank = AIC, rank.args = list(k = 3)) },
  loo.linear = { fits <- fit_all("lm"); function() sapply(fits, MuMIn::loo, type = "loglik") },
  loo = { found <- draws(); function() loo::loo_compare(lapply(found, loo::loo, r_eff = 1)) },
  waic = { found <- draws(); function() loo::loo_compare(lapply(found, loo::waic)) },
  qic = {
    fits <- lapply(formulas, function(f) do.call(geepack::geeglm, list(f, quote(poisson), quote(d), id = quote(group))))
    function() lapply(fits, geepack::QIC)
  },
  quantile = { fits <- fit_all(quantreg::rq); function() model.sel(fits) },
  vuong = { fits <- fit_all("glm", family = quote(poisson)); function() capture.output(pscl::vuong(fits[[1]], fits[[2]])) },
  lrtest = { fits <- fit_all("glm", family = quote(poisson)); function() anova(fits[[1]], fits[[2]], test = "LRT") },
  ftest = { fits <- fit_all("lm"); function() anova(fits[[1]], fits[[2]]) },
  do.call(likelihood_job, as.list(strsplit(arguments[1], ":")[[1]]))
)

times <- c()
while (length(times) < 10 && sum(times) < 3) {
  start <- Sys.time()
  job()
  times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
}
cat("\n", median(if (length(times) > 1) times[-1] else times), "\n")
