"""What acts on the log and the views together: erasing, mending, restoring, reporting, and running a team's ledger."""
