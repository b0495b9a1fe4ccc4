# Prints the median seconds that emmeans takes for a table of means and one of their pairs, each
# with limits. The arguments are the data's file, the model and the specification.
suppressMessages({library(emmeans); library(lmerTest); library(glmmTMB)})
arguments <- commandArgs(TRUE)
d <- read.csv(arguments[1], stringsAsFactors = TRUE)
fit <- eval(parse(text = arguments[2]))
job <- function() {
  means <- suppressMessages(emmeans(fit, as.formula(arguments[3]), lmer.df = "satterthwaite"))
  list(summary(means, type = "response"), summary(pairs(means), infer = TRUE))
}
invisible(job())
cat(median(replicate(5, system.time(for (i in 1:4) job())[["elapsed"]] / 4)), "\n")
