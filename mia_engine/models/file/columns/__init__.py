"""Models and steps whose sums run down columns: linear models, naive Bayes, scalers and PCA."""
