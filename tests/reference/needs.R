# Writes needs.json: MuMIn's candidates and AICc under dc(), for the births of Hosmer and Lemeshow
# (MASS) and the biochemists of Long (1990; pscl). Run it from this folder.
source("recording.R")
suppressMessages(library(pscl))
births <- packaged("birthwt")
biochemists <- read.csv("biochemists.csv", stringsAsFactors = TRUE)

recorded <- function(table) {
  terms <- attr(table, "terms")
  terms <- terms[!grepl("(Intercept)", terms, fixed = TRUE)]
  held <- !is.na(as.data.frame(table)[terms])
  list(terms = lapply(seq_len(nrow(held)), function(i) I(sub("^count_", "", sub("^zero_", "inflate_", terms[held[i, ]])))),
       AICc = table$AICc)
}
curved <- lm(bwt ~ age + I(age^2) + I(age^3) + lwt + race * smoke, births)
inflated <- zeroinfl(art ~ ment + kid5 | ment + kid5, biochemists, reltol = 1e-14)
searches <- suppressMessages(list(
  one = dredge(curved, subset = dc(age, `I(age^2)`)),
  chain = dredge(curved, subset = dc(age, `I(age^2)`, `I(age^3)`)),
  several = dredge(curved, subset = dc(lwt, age) && dc(`race:smoke`, age)),
  mutual = dredge(curved, subset = dc(lwt, age) && dc(age, lwt)),
  fixed = dredge(curved, subset = dc(age, `I(age^2)`, `I(age^3)`), fixed = "I(age^2)"),
  sized = dredge(curved, subset = dc(`I(age^3)`, `I(age^2)`, age), m.lim = c(2, 4)),
  zero = dredge(inflated, subset = dc(count_ment, zero_ment) && dc(zero_kid5, count_kid5))
))
write_json(lapply(searches, recorded), "needs.json", digits = 10)
