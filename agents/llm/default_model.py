"""The model that a new owner can have in one click."""

from agents.llm import downloads
from agents.llm.servers import add_model
from agents.models.servers import ModelServer

NAME = "Tholos-2B"
REPOSITORY = "mertkayacs/Tholos-2B-GGUF"
SIZE = "1.56 GB"


def accept_offer() -> ModelServer:
    """Adds the model at once and starts its download, so that runs wait rather than fail for want of one."""
    server = ModelServer.objects.filter(gguf=REPOSITORY).first() or add_model(name=NAME, gguf=REPOSITORY)
    downloads.start(server.gguf)
    return server


def unfinished_downloads() -> list[tuple[ModelServer, downloads.Download]]:
    servers = ModelServer.objects.filter(kind=ModelServer.Kind.BUILT_IN)
    return [(s, download) for s in servers if (download := downloads.status(s.gguf)).state != "done"]
