"""Simulates each known program from its arguments, to tell the permission gate what it would read, write or delete."""
