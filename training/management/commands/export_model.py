from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from agents.llm.gguf import USUAL_QUANTISATION
from agents.llm.servers import add_model, check_name, save_server
from training.tuning import recipe, require_extra
from training.tuning.exporting import export
from workspace.command import TholosCommand
from workspace.errors import Refused


class Command(TholosCommand):
    help = "Merge a finished training, convert it to a GGUF, and add that as a model."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("folder", type=Path, nargs="?", metavar="DIR", help="The folder that finetune wrote.")
        add("--name", help="What to call the model (default: the folder's name).")
        add("--out", type=Path, metavar="FILE", help="Where the GGUF goes (default: in the folder).")
        add(
            "--quant",
            type=str.upper,
            default=USUAL_QUANTISATION,
            metavar="TYPE",
            help="Such as Q8_0 or F16 (default: %(default)s).",
        )
        add("--llama-cpp", type=Path, metavar="DIR", help="Convert with this checkout, and not with Ollama.")

    def handle(self, **options: Any) -> None:
        require_extra()
        if not options["folder"]:
            raise Refused("Name the folder that finetune wrote.")
        folder, quantisation = options["folder"].expanduser().resolve(), options["quant"]
        name = check_name(options["name"] or folder.name)
        out = (options["out"] or folder / f"{folder.name}-{quantisation}.gguf").expanduser().absolute()
        llama_cpp = options["llama_cpp"] and options["llama_cpp"].expanduser()
        try:
            export(folder=folder, out=out, quantisation=quantisation, llama_cpp=llama_cpp)
        except OSError as error:
            raise Refused(f"Can't write {out}: {error.strerror or error}.") from error
        server = add_model(name=name, gguf=str(out))
        server.tuned = True
        save_server(server=server)
        default = "It is the default model." if server.is_default else "Settings can make it the default."
        self.stdout.write(f"Added {server.name}, from {out}. {default}")
        from training.tuning.tokenizer_check import doubt  # It needs the extra.

        if warning := doubt(gguf=out, base=recipe.saved_in(folder).base, by_llama_cpp=bool(llama_cpp)):
            self.stdout.write(self.style.WARNING(warning))
