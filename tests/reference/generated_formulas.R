# Writes generated_formulas.json: lm's K, n and log-likelihood for random formulas on MASS's birthwt
# (Hosmer and Lemeshow 1989). Run it from this folder.
library(splines)
births <- read.csv("../../aicreport/data/birthwt.csv", stringsAsFactors = TRUE)
set.seed(2016)
pick <- function(...) { choices <- c(...); choices[sample.int(length(choices), 1)] }
fill <- function(..., template) {
  # Each letter in braces is drawn afresh. Nothing is bracketed, so precedence decides the meaning.
  makers <- list(...)
  while ((start <- regexpr("\\{.\\}", template)) > 0)
    template <- paste0(substr(template, 1, start - 1), makers[[substr(template, start + 1, start + 1)]](),
                       substring(template, start + 3))
  template
}
inner <- function(template, depth) fill(template = template, n = function() number(depth - 1), t = function() truth(depth - 1),
                                       s = function() truth(0))

number <- function(depth) {
  if (depth <= 0) return(pick("age", "age", "lwt", "lwt", "ftv", "ptl", "smoke", "2", "3L", "0.5", "1e1"))
  inner(pick("{n} + {n}", "{n} - {n}", "{n} * {n}", "{n}/{n}", "{n} %% 7", "{n} %/% 3", "{n}*{n} %% 4",
    "-{n} %% 5", "{n}^2", "-{n}^2", "2^-ftv * {n}", "({n})", "({t})", "({t}) + ({t})", "({t}) - ({t})", "-({t})",
    "({t}) * {n}", "({n} + !{s})", "{n} * ftv %in% 1:2", "log(abs({n}) + 1)", "sqrt(abs({n}))", "round({n}, 1)",
    "floor({n})", "ceiling({n})", "pmin({n}, {n})", "pmax({n}, 2)", "ifelse({t}, {n}, {n})", "as.numeric({t})",
    "as.integer({n})", "sign({n} - 20)", "cos({n})", "{n} - mean({n})", "{n} / max(lwt)", "{n}"), depth)
}

truth <- function(depth) {
  if (depth <= 0) return(pick("age > 25", "lwt <= 120", "smoke == 1", "ftv != 0", "race == 'white'", "ftv == '1'",
    "race != \"black\"", "ftv %in% c(1, 2)", "ftv %in% 2:1", "ptl %in% -1:0", "ftv %in% c('0', '2')",
    "age %in% seq(15, 45, 2)", "race %in% c('black', 'other')", "factor(ftv) == 1", "age %in% (10:12 * 2)",
    "age %% 3 %in% 0:1", "ui == TRUE", "age > median(age)"))
  inner(pick("{t} & {t}", "{t} | {t}", "!{t}", "!({t})", "({t}) == ({t})", "{t} & !{t}", "({n}) > 21", "xor({t}, {t})",
             "({t}) %in% TRUE", "{t}"), depth)
}

numeric_input <- function() pick("age", "lwt", "smoke", "ftv", "log(lwt)", "I(age^2)", "scale(lwt)", "poly(age, 2)", "ns(lwt, 2)")
factor_input <- function() pick("race", "race", "factor(ui)", "as.factor(smoke)", "(age > 22)", "cut(lwt, c(0, 115, 135, Inf))",
  "relevel(factor(ht), '1')", "ordered(pmin(ftv, 2))", "factor(ptl > 0, labels = c('no', 'yes'))")
terms_of <- function(depth) {
  if (depth <= 0) return(if (runif(1) < 0.5) numeric_input() else factor_input())
  fill(template = pick("{a} + {a}", "{a} + {a}", "{a} * {a}", "{a}:{a}", "{a}/{a}", "{a} %in% {a}", "({a} + {a})^2", "({a})",
            "({a} + {a}):{a}", "{a} * ({a} - age)", "{a}"), a = function() terms_of(depth - 1 - (runif(1) < 0.3)))
}

# R takes a factor's margin as present if any earlier term contains it, even beside a number, as f
# is in x:f + f:g. Its model then depends on the order of the levels; docs/formulas.md has the rule.
depends_on_reference <- function(model) {
  frame <- model.frame(model)
  factors <- names(Filter(function(column) is.factor(column) || is.logical(column), frame))
  coded <- function(contrast) model.matrix(terms(model), frame, sapply(factors, function(f) contrast, simplify = FALSE))
  length(factors) && qr(cbind(coded("contr.sum"), coded("contr.treatment")))$rank > model$rank
}

cases <- list()
add <- function(count, make) {
  wanted <- length(cases) + count
  while (length(cases) < wanted) {
    text <- make()
    model <- tryCatch(lm(as.formula(text), births), error = function(e) NULL, warning = function(w) NULL)
    if (is.null(model) || text %in% names(cases) || model$rank < 2 || length(coef(model)) > 60) next
    # The rank of nearly collinear columns is a matter of tolerance.
    columns <- model.matrix(model)
    if (qr(columns, tol = 1e-4)$rank != qr(columns, tol = 1e-11)$rank || depends_on_reference(model)) next
    cases[[text]] <<- c(attr(logLik(model), "df"), nobs(model), as.numeric(logLik(model)))
  }
}
add(170, function() sprintf("bwt ~ I(%s)", number(pick(1, 2, 2, 3))))
add(80, function() sprintf(pick("bwt ~ I(%s)", "bwt ~ age * I(%s)", "bwt ~ factor(%s)"), truth(pick(0, 1, 2))))
add(30, function() sprintf("bwt ~ factor(round(%s) %%%% 4)", number(2)))
add(220, function() paste(pick("bwt", "bwt", "log(bwt)", "bwt/lwt"), "~", pick("", "", "", "0 +", "-1 +"), terms_of(2),
                          pick("", "", "", "", "- 1", "- race", "+ offset(lwt/100)", "- age:race + 1")))

lines <- sprintf("  %s: %s", sapply(names(cases), jsonlite::toJSON, auto_unbox = TRUE), sapply(cases, jsonlite::toJSON, digits = 6))
writeLines(c("{", paste(lines, collapse = ",\n"), "}"), "generated_formulas.json")
