"""From a finished training to a GGUF."""

import mmap
from pathlib import Path
from tempfile import TemporaryDirectory

from training.tuning import converters, recipe
from workspace.errors import Refused


def export(*, folder: Path, out: Path, quantisation: str, llama_cpp: Path | None = None) -> None:
    adapter = folder / recipe.ADAPTER
    if not adapter.is_dir():
        raise Refused(f"{folder} holds no finished training. Give the folder that finetune wrote.")
    if out.exists():
        raise Refused(f"{out} already exists, and a model may be using it. Choose another file with --out.")
    base, converter = recipe.saved_in(folder).base, converters.find(llama_cpp, quantisation)
    from training.tuning.merging import merge  # It takes seconds to import.

    with TemporaryDirectory(prefix="export-", dir=out.parent) as name:
        merged = Path(name, "merged")
        template = merge(base=base, adapter=adapter, into=merged)
        gguf = converter.convert(merged, quantisation)
        with gguf.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            if content.find(template.encode()) < 0:
                raise Refused("The converter dropped the chat template. Try a newer one, or the other kind.")
        gguf.replace(out)
