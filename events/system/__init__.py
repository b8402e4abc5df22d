"""Holds what every layer needs from the machine: the clock, files, text and the ledger's folder."""
