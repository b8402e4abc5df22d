"""What acts on the log and the views together: erasing, mending and restoring."""
