"""Training a model again so that it leaks less, in its owner's own format."""
