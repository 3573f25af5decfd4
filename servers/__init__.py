"""Serves the graphs and tools: MCP, Studio and Aegra."""
