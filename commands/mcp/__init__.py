"""The `mcp` command, an MCP server through which an agent asks about its project's earlier sessions."""
