"""`mcp-muninn`."""

import click


@click.command("mcp-muninn")
def mcp_muninn() -> None:
    """Serve memory to a coding tool, over MCP on stdio."""
    from runar_core.mcp.server import serve

    serve()
