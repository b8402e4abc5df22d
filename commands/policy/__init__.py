"""The `policy` commands. Their logic is in `hooks/gate/policy`."""
