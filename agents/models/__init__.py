from agents.models.servers import ApiKey, ModelServer

__all__ = ["ApiKey", "ModelServer"]
