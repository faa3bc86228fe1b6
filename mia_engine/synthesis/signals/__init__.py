"""What a synthetic table shows of each real record. Nothing here knows who is a member."""
