"""Fine-tuning and export. Only this package imports the training extra."""

from importlib.util import find_spec

from workspace.errors import Refused


def require_extra() -> None:
    if not all(map(find_spec, ("torch", "transformers", "peft", "trl", "matplotlib"))):
        raise Refused(
            "This needs the training extra. In the Tholos checkout, run "
            "`.venv/bin/pip install -e '.[training]'` or `uv tool install '.[training]'`."
        )
