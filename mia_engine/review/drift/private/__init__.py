"""A quick fit that calls private parts of scikit-learn, on tested versions only."""
