"""Values of single training rows that a file keeps, and the records that match them."""
