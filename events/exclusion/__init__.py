"""Keeps the projects that the user has excluded out of the ledger."""
