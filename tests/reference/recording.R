# Functions for candidate_sets.R, here and in mixed/. It writes nothing by itself.
suppressMessages({library(MuMIn); library(jsonlite)})
options(na.action = "na.fail", warn = -1)
invisible(Sys.setlocale("LC_COLLATE", "C"))

# Both languages read the same CSV, so factor levels sort the same way.
dataset <- function(name, frame) {
  path <- paste0(name, ".csv")
  write.csv(frame, path, row.names = FALSE)
  read.csv(path, stringsAsFactors = TRUE)
}

packaged <- function(name, root = "../..") {
  read.csv(file.path(root, "aicreport/data", paste0(name, ".csv")), stringsAsFactors = TRUE)
}

patsy_name <- function(name, data) {
  if (name == "(Intercept)") return("Intercept")
  parts <- strsplit(name, ":")[[1]]
  if (length(parts) > 1) return(paste(sapply(parts, patsy_name, data), collapse = ":"))
  for (column in names(Filter(is.factor, data)))
    for (level in levels(data[[column]]))
      if (name == paste0(column, level)) return(sprintf("%s[T.%s]", column, level))
  name
}

fit_all <- function(formulas, fitter, data, ...) {
  lapply(formulas, function(f) do.call(fitter, list(as.formula(f), data = data, ...)))
}

ranked <- function(ic, k) {
  best <- order(ic)
  weight <- as.numeric(Weights(ic[best]))
  data.frame(model = names(ic)[best], K = unname(k[best]), ic = unname(ic[best]),
             delta = unname(ic[best] - min(ic)), weight = weight, cum_weight = cumsum(weight))
}

table_from <- function(loglik, k, n) ranked(-2 * loglik + 2 * k * n / (n - k - 1), k)
k_of <- function(fits) sapply(fits, function(f) attr(logLik(f), "df"))
loglik_of <- function(fits) sapply(fits, function(f) as.numeric(logLik(f)))
table_of <- function(fits) ranked(sapply(fits, AICc), k_of(fits))

# MuMIn's average, with the revised unconditional standard error and a normal interval.
averaged <- function(estimate, se, weight) {
  average <- par.avg(estimate, se, weight, revised.var = TRUE)
  limits <- average[[1]] + c(-1, 1) * qnorm(0.975) * average[[2]]
  data.frame(estimate = average[[1]], se = average[[2]], lower = limits[1], upper = limits[2])
}

averages_of <- function(fits, data, weight, c_hat, shrink) {
  params <- setdiff(unique(unlist(lapply(fits, function(f) names(coef(f))))), "(Intercept)")
  do.call(rbind, lapply(params, function(p) {
    estimate <- sapply(fits, function(f) unname(coef(f)[p]))
    se <- sapply(fits, function(f) unname(sqrt(c_hat * diag(vcov(f)))[p]))
    held <- shrink | !is.na(estimate)
    se[is.na(se)] <- 0
    estimate[is.na(estimate)] <- 0
    cbind(param = patsy_name(p, data), averaged(estimate[held], se[held], weight[held]))
  }))
}

inference_of <- function(fits, data, rows = 1:4, c_hat = 1) {
  k <- k_of(fits) + (c_hat > 1)
  table <- if (c_hat > 1) ranked(sapply(fits, QAICc, chat = c_hat), k) else table_of(fits)
  weight <- table$weight[match(names(fits), table$model)]
  predictions <- do.call(rbind, lapply(rows, function(row) {
    each <- lapply(fits, predict, data[row, ], type = "response", se.fit = TRUE)
    average <- averaged(sapply(each, `[[`, "fit"), sqrt(c_hat) * sapply(each, `[[`, "se.fit"), weight)
    cbind(row = row - 1, average[c("estimate", "se")])
  }))
  list(table = table, bic_table = ranked(-2 * loglik_of(fits) / c_hat + k * log(nrow(data)), k),
       evidence_ratio = table$weight[1] / table$weight[2],
       confset_95 = table$model[seq_len(which(table$cum_weight >= 0.95)[1])],
       modavg = averages_of(fits, data, weight, c_hat, FALSE),
       modavg_shrink = averages_of(fits, data, weight, c_hat, TRUE), modavg_pred = predictions)
}

dredge_of <- function(global, data, top = 25, fixed = NULL) {
  all <- suppressMessages(dredge(global, fixed = fixed))
  full <- coefTable(model.avg(all), full = TRUE, adjust.se = FALSE)
  list(dredge_count = nrow(all),
       dredge_top = data.frame(K = all$df, ic = all$AICc, weight = as.numeric(all$weight))[seq_len(min(top, nrow(all))), ],
       dredge_importance = as.list(setNames(as.numeric(sw(all)), names(sw(all)))),
       dredge_shrink = data.frame(param = sapply(rownames(full), patsy_name, data, USE.NAMES = FALSE),
                                  estimate = unname(full[, 1]), se = unname(full[, 2])))
}

record <- function(case, data, fit, models, expected, ...) {
  write_json(list(data = paste0(data, ".csv"), fit = fit, models = as.list(models), ..., expected = expected),
             paste0(case, ".json"), auto_unbox = TRUE, digits = 10, pretty = TRUE)
}
