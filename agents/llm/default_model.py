"""The models that a new owner can have in one click."""

from dataclasses import dataclass

from agents.llm import downloads, engine_support
from agents.llm.servers import add_model, could_work, default_server
from agents.models.servers import ModelServer


@dataclass(frozen=True)
class Offer:
    name: str
    repository: str
    size: str


FIRST = Offer("Tholos-2B", "mertkayacs/Tholos-2B-GGUF", "1.56 GB")
# Of the models that we could measure, the best that a laptop runs. It is under Apache-2.0, with no sign-up.
SECOND = Offer("SmolLM3 3B", "ggml-org/SmolLM3-3B-GGUF", "1.92 GB")


def engine_warning() -> str:
    """Returns why a model server is needed, unless the engine runs here or the default is on a server."""
    default = default_server()
    return engine_support.obstacle() if default is None or default.is_built_in else ""


def offers() -> list[Offer]:
    """Returns those still to be had, while there is no model that works or is on its way."""
    servers = list(ModelServer.objects.all())
    if any(map(could_work, servers)) or engine_support.obstacle():
        return []
    return [offer for offer in (FIRST, SECOND) if offer.repository not in (one.gguf for one in servers)]


def accept_offer(offer: Offer) -> ModelServer:
    """Adds the model at once and starts its download, so that runs wait rather than fail for want of one."""
    engine_support.require()
    known = ModelServer.objects.filter(gguf=offer.repository).first()
    server = known or add_model(name=offer.name, gguf=offer.repository)
    downloads.start(server.gguf)
    return server


def unfinished_downloads() -> list[tuple[ModelServer, downloads.Download]]:
    servers = ModelServer.objects.filter(kind=ModelServer.Kind.BUILT_IN)
    if servers and engine_support.obstacle():
        return []
    return [(s, download) for s in servers if (download := downloads.status(s.gguf)).state != "done"]
