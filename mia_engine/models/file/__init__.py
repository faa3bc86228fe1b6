"""What a model's file holds of its training rows: its parts, their values and their sums."""
