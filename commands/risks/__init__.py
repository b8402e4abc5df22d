"""What `audit --risk` says of calls, beyond what the gate needs to know."""
