"""Operations on both the log and the views: erasing, repairing, restoring, reporting, and running a team's server."""
