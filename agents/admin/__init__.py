from agents.admin import limits, servers

__all__ = ["limits", "servers"]
