"""Quick fits that call private parts of scikit-learn, on its tested version only."""
