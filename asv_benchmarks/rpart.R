# Time rpart on a cached table of classes, as worker.py does for the Python libraries.
# Prints seconds, extra peak bytes and the held-out error rate.
library(rpart)
args <- commandArgs(trailingOnly = TRUE)
folder <- args[1]
setting <- as.list(setNames(
  as.numeric(args[-1]), c("columns", "folds", "surrogates", "repeats", "patience")
))

# The eight-byte values of a version 1 .npy file.
read_npy <- function(name, what) {
  path <- file.path(folder, paste0(name, ".npy"))
  file <- file(path, "rb")
  on.exit(close(file))
  readBin(file, "raw", 8)
  readBin(file, "raw", readBin(file, "integer", size = 2, signed = FALSE, endian = "little"))
  readBin(file, what, file.size(path) / 8, size = 8)
}

read_part <- function(part) {
  X <- matrix(read_npy(paste0(part, "-X"), "double"), ncol = setting$columns, byrow = TRUE)
  X[is.nan(X)] <- NA
  data.frame(X, y = factor(read_npy(paste0(part, "-y"), "integer")))
}

status_bytes <- function(field) {
  if (!file.exists("/proc/self/status")) return(NaN)
  1024 * as.numeric(gsub("\\D", "", grep(field, readLines("/proc/self/status"), value = TRUE)))
}

fit <- function(rows) {
  tree <- rpart(y ~ ., rows, method = "class", control = rpart.control(
    minsplit = 2, minbucket = 1, cp = 0, maxcompete = 0,
    maxsurrogate = setting$surrogates, xval = setting$folds
  ))
  if (setting$folds == 0) return(tree)
  prune(tree, cp = tree$cptable[which.min(tree$cptable[, "xerror"]), "CP"])
}

set.seed(0)
train <- read_part("train")
test <- read_part("test")
invisible(fit(train[sample(nrow(train), 100), ]))
invisible(gc())
if (file.exists("/proc/self/clear_refs")) cat("5", file = "/proc/self/clear_refs")
before <- status_bytes("VmRSS")
times <- c()
while (length(times) < setting$repeats && sum(times) < setting$patience) {
  start <- Sys.time()
  tree <- fit(train)
  times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
  if (length(times) == 1) memory <- status_bytes("VmHWM") - before
}
wrong <- as.character(predict(tree, test, type = "class")) != as.character(test$y)
cat(min(times), memory, mean(wrong), "\n")
