"""Recall: the questions that an agent may ask the ledger over MCP. See docs/memory.md."""
