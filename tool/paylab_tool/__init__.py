"""Reference MCP payment tools, flawed and sound."""
