from agents.admin import servers

__all__ = ["servers"]
