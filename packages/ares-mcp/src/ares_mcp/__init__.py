"""The MCP server. Its tools are generated from the catalog; none has code of its own."""
