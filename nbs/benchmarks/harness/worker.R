# Run and time R's mice on one table. Same arguments and output as worker.py.
arguments <- commandArgs(trailingOnly = TRUE)
suppressMessages(library(mice))
table <- read.csv(arguments[3], stringsAsFactors = TRUE, na.strings = "")
method <- if (arguments[1] == "mice-cart") "cart" else NULL
seconds <- system.time(
  imputed <- mice(table, m = as.integer(arguments[2]), method = method, maxit = 5, seed = 0, printFlag = FALSE)
)[["elapsed"]]
write.csv(complete(imputed, "long")[names(table)], arguments[4], row.names = FALSE, na = "")
cat(seconds, "\n")
