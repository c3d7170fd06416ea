# Run and time R's mice or missForest on one table. Same arguments and output as worker.py.
arguments <- commandArgs(trailingOnly = TRUE)
table <- read.csv(arguments[3], stringsAsFactors = TRUE, na.strings = "")
set.seed(0)
if (arguments[1] == "missForest") {
  suppressMessages({library(missForest); library(ranger)})
  seconds <- system.time(filled <- missForest(table)$ximp)[["elapsed"]]
} else {
  suppressMessages(library(mice))
  method <- if (arguments[1] == "mice-cart") "cart" else NULL
  seconds <- system.time(
    imputed <- mice(table, m = as.integer(arguments[2]), method = method, printFlag = FALSE)
  )[["elapsed"]]
  filled <- complete(imputed, "long")[names(table)]
}
write.csv(filled, arguments[4], row.names = FALSE, na = "")
cat(seconds, "\n")
