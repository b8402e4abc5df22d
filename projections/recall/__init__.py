"""What an agent may ask the ledger. See docs/memory.md."""
