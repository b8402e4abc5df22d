"""The MCP server through which an agent asks the ledger."""
