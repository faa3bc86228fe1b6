"""Quick fits that call private parts of scikit-learn and torch, on tested versions only."""
