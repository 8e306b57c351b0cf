"""Finding by meaning, for when words find nothing. It uses an embedding model only if one is here."""

from agents.llm import embeddings
from agents.meaning.jobs import Nearness
from workspace.search import Hit, View, latest

MOST_OF_A_KIND, MOST_HITS = 1000, 8
NEAR = 0.3


def search_by_meaning(query: str, *, view: View | None = None) -> list[Hit]:
    """Returns the latest notes, tasks and rows that are near the query, the nearest first."""
    if not query.strip() or not embeddings.at_hand(embeddings.suited_to(query, [])):
        return []
    candidates = list(latest(view, MOST_OF_A_KIND))
    texts = [text for _, text in candidates]
    if not texts or not (model := embeddings.at_hand(embeddings.suited_to(query, texts))):
        return []
    nearness = zip(Nearness(model, query[:1000], texts).answer(), candidates, strict=True)
    return [hit for near, (hit, _) in sorted(nearness, key=lambda pair: -pair[0])[:MOST_HITS] if near >= NEAR]
