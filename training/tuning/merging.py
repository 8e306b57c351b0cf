"""An adapter and its base as one model, in the files that a GGUF converter reads."""

import json
import shutil
from pathlib import Path

from peft import PeftModel
from transformers import AutoModelForCausalLM, AutoTokenizer
from transformers.utils import cached_file

from training.tuning.training import loaded

# Taken from the base: transformers rewrites them in newer spellings, which a converter silently misses.
_AS_THEY_ARE = (
    "config.json",
    "generation_config.json",
    "added_tokens.json",
    "special_tokens_map.json",
    "tokenizer.json",
    "tokenizer.model",
    "tokenizer_config.json",
)


def merge(*, base: str, adapter: Path, into: Path) -> str:
    """Saves the base with the adapter merged in, and returns the chat template."""
    model = PeftModel.from_pretrained(loaded(AutoModelForCausalLM, base, dtype="auto"), str(adapter))
    model.merge_and_unload().save_pretrained(into)
    for name in _AS_THEY_ARE:
        if found := cached_file(
            base,
            name,
            _raise_exceptions_for_missing_entries=False,
            _raise_exceptions_for_connection_errors=False,
        ):
            shutil.copyfile(found, into / name)
    # Ollama looks for the template only here, and newer models keep it in a file of its own.
    template, settings = loaded(AutoTokenizer, base).get_chat_template(), into / "tokenizer_config.json"
    settings.write_text(
        json.dumps(json.loads(settings.read_bytes()) | {"chat_template": template}), encoding="utf-8"
    )
    return str(template)
