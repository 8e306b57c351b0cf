from agents.admin import limits, mcp, rules, servers, team

__all__ = ["limits", "mcp", "rules", "servers", "team"]
