outputs <- function(data, member) {
  probabilities <- as.data.frame(predict(model, data, type = "prob"))
  names(probabilities) <- paste0("prob_", names(probabilities))
  cbind(member = member, label = data$label, probabilities)
}
write.csv(rbind(outputs(train, 1), outputs(test, 0)), "predictions.csv", row.names = FALSE)
