"""Whether the built-in engine splits text into the tokens that a model was trained on.

A GGUF only names its splitting rule, and a converter that doesn't know the model's silently names another.
"""

from pathlib import Path

from transformers import AutoTokenizer

from agents.llm import engine
from agents.llm.errors import ModelError
from agents.llm.transport import dig, exchange
from training.tuning.training import loaded

_SAMPLE = (
    "Now: 2031-04-05T09:30:00+00:00, Saturday\nTables: teas (1204 rows: name, price)\n\n"
    "- table_read(table, query?, limit?): price>=9.50, or the owner's words.\n"
    '{"thought":"It\'s €1,299.","tool":"web_fetch","args":{"url":"https://shop.example/Café?id=7"}}'
)


def doubt(*, gguf: Path, base: str, by_llama_cpp: bool) -> str:
    """Returns a warning if the engine splits a sample unlike the training, or can't try; otherwise ""."""
    try:
        with engine.serving(str(gguf), context=512) as endpoint:
            url = f"{endpoint.base_url.removesuffix('/v1')}/tokenize"
            served = dig(
                exchange(url, key=endpoint.key, seconds=30, body={"content": _SAMPLE}).data, "tokens"
            )
    except ModelError as error:
        return f"The GGUF could not be tried. {error}"
    if served == loaded(AutoTokenizer, base).encode(_SAMPLE, add_special_tokens=False):
        return ""
    advice = (
        "Try a newer checkout of llama.cpp."
        if by_llama_cpp
        else "Ollama's converter knows fewer tokenizers than llama.cpp's: try --llama-cpp."
    )
    return (
        "The built-in engine splits text for this GGUF in another way than the training did, which may cost "
        f"accuracy. {advice}"
    )
