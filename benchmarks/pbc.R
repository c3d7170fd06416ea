# R's answer for the pbc tutorial: mice with its defaults, then a pooled Cox model. Prints CSV.
suppressMessages({library(mice); library(survival)})
table <- transform(pbc[setdiff(names(pbc), c("id", "trt", "status"))], died = as.integer(pbc$status == 2))
for (name in c("ascites", "hepato", "spiders", "stage")) table[[name]] <- factor(table[[name]])
table$hazard <- nelsonaalen(table, time, died)
predictors <- make.predictorMatrix(table)
predictors[, "time"] <- 0
imputed <- mice(table, m = 20, predictorMatrix = predictors, seed = 0, printFlag = FALSE)
fits <- with(imputed, coxph(Surv(time, died) ~ age + log(bili) + albumin + log(copper) + log(chol) + stage))
pooled <- summary(pool(fits), conf.int = TRUE, exponentiate = TRUE)
write.csv(data.frame(term = pooled$term, estimate = pooled$estimate, ci_low = pooled[["2.5 %"]],
                     ci_high = pooled[["97.5 %"]]), row.names = FALSE)
