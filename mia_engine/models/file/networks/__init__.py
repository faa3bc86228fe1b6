"""Networks, which are read by each record's gradient in their weights."""
