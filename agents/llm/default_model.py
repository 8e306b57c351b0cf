"""The models that a new owner can have in one click."""

from dataclasses import dataclass

from agents.llm import downloads
from agents.llm.servers import add_model
from agents.models.servers import ModelServer


@dataclass(frozen=True)
class Offer:
    name: str
    repository: str
    size: str


FIRST = Offer("Tholos-2B", "mertkayacs/Tholos-2B-GGUF", "1.56 GB")
# Of the models that we could measure, the best that a laptop runs. It is under Apache-2.0, with no sign-up.
SECOND = Offer("SmolLM3 3B", "ggml-org/SmolLM3-3B-GGUF", "1.92 GB")


def offers() -> list[Offer]:
    """Returns those still to be had, while there is no model that works or is on its way."""
    servers = list(ModelServer.objects.all())
    if any(not server.is_built_in or downloads.status(server.gguf).state != "failed" for server in servers):
        return []
    return [offer for offer in (FIRST, SECOND) if offer.repository not in (one.gguf for one in servers)]


def accept_offer(offer: Offer) -> ModelServer:
    """Adds the model at once and starts its download, so that runs wait rather than fail for want of one."""
    known = ModelServer.objects.filter(gguf=offer.repository).first()
    server = known or add_model(name=offer.name, gguf=offer.repository)
    downloads.start(server.gguf)
    return server


def unfinished_downloads() -> list[tuple[ModelServer, downloads.Download]]:
    servers = ModelServer.objects.filter(kind=ModelServer.Kind.BUILT_IN)
    return [(s, download) for s in servers if (download := downloads.status(s.gguf)).state != "done"]
