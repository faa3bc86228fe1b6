"""Writing a user's table again, with some of its cells changed and the rest as they were."""
