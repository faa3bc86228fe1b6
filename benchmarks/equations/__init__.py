"""What the attacks on a model's file find, how often they cry wolf, and what they cost."""
