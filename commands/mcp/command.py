"""Registers the `mcp` command, which starts the MCP server."""


def mcp() -> None:
    """Let an agent ask the ledger: a read-only MCP server on stdio (see `init --mcp`)."""
    from .server import serve  # the SDK takes a second to load, which `--help` should not wait for

    serve()
