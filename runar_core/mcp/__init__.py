"""The MCP server: it parses, calls one function, and answers."""
