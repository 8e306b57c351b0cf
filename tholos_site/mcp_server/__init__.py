"""Tholos as an MCP server. Only `protocol` imports the SDK, and it is loaded on first use."""
