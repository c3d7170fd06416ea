# Run and time mice's 2l.pan or jomo on one table, each with its default number of iterations.
# Usage: multilevel.R METHOD M INPUT.csv OUTPUT.csv SEED MODEL. Prints the seconds taken.
arguments <- commandArgs(trailingOnly = TRUE)
table <- read.csv(arguments[3])
m <- as.integer(arguments[2])
set.seed(as.integer(arguments[5]))
model <- eval(parse(text = arguments[6]))
gappy <- names(table)[colSums(is.na(table)) > 0]
if (arguments[1] == "2l.pan") {  # the model is the gappy column's row of the predictor matrix
  suppressMessages({library(mice); library(pan)})
  wider <- table
  for (term in grep("*", names(model), fixed = TRUE, value = TRUE)) {
    wider[[make.names(term)]] <- eval(parse(text = term), table)
  }
  roles <- 0 * make.predictorMatrix(wider)
  roles[gappy, make.names(names(model))] <- model
  methods <- ifelse(names(wider) %in% gappy, "2l.pan", "")
  seconds <- system.time(
    imputed <- mice(wider, m = m, method = methods, predictorMatrix = roles, printFlag = FALSE)
  )[["elapsed"]]
  filled <- complete(imputed, "long")[names(table)]
} else {  # the model is a formula, or one for each level
  suppressMessages({library(mitml); library(jomo)})
  binary <- all(table[[gappy]] %in% c(0, 1, NA))
  if (binary) table[[gappy]] <- factor(table[[gappy]])
  seconds <- system.time(
    imputed <- jomoImpute(table, formula = model, m = m, silent = TRUE)
  )[["elapsed"]]
  filled <- do.call(rbind, mitmlComplete(imputed, "all"))[names(table)]
}
write.csv(filled, arguments[4], row.names = FALSE)
cat(seconds, "\n")
