"""`blame`: git's account of each line, joined to the ledger's."""
