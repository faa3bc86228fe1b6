"""What becomes of models that are asked wrongly, and of those that are asked rightly."""
