"""`mcp-muninn`."""

import click


@click.command("mcp-muninn")
@click.option("--tools", type=click.Choice(["all", "core"]), default="all", help="core lists the dozen most used.")
def mcp_muninn(tools: str) -> None:
    """Serve memory to a coding tool, over MCP on stdio."""
    from runar_core.mcp.server import serve

    serve(core_only=tools == "core")
