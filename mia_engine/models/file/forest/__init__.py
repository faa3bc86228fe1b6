"""Single trees, and forests, bags and AdaBoost of them."""
