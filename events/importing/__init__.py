"""Imports transcripts, debug logs and other ledgers' exports into the log, storing each record only once."""
