"""The work that no hook waits for: upkeep and its jobs, the outbox's senders, and the push to a team's server."""
