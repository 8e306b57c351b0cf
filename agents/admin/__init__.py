from agents.admin import limits, rules, servers, team

__all__ = ["limits", "rules", "servers", "team"]
