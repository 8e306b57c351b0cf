"""A line of a dataset: a conversation, and how many of its last replies are to be learnt."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from agents.step_format.schema import STRING, Schema, closed
from agents.step_format.wire import Message
from agents.teams.loading import naming
from agents.teams.team_file import Spec, check_shape, parse_json
from workspace.errors import Refused

TRAIN, VALIDATION = "train.jsonl", "val.jsonl"

_META: Schema = dict.fromkeys(("id", "category", "template", "teacher"), STRING)
_LINE: Schema = {
    "type": "object",
    "required": ["messages"],
    "properties": {
        "messages": {
            "type": "array",
            "items": closed({"role": {"enum": ["system", "user", "assistant"]}, "content": STRING}),
        },
        "meta": {"type": "object", "properties": _META | {"steps": {"type": "integer", "minimum": 1}}},
    },
}


@dataclass(frozen=True)
class Example:
    messages: list[Message]
    id: str
    category: str
    template: str
    teacher: str
    steps: int  # A routine makes up the replies before its narrowed step, so those aren't learnt.

    @property
    def learnt(self) -> list[int]:
        """Returns the positions of the replies to learn."""
        return replies_in(self.messages)[-self.steps :]

    def as_json(self) -> Spec:
        return {"messages": self.messages, "meta": {name: getattr(self, name) for name in (*_META, "steps")}}


def replies_in(messages: list[Message]) -> list[int]:
    return [index for index, message in enumerate(messages) if message["role"] == "assistant"]


def example_from(record: Spec) -> Example:
    check_shape(record, _LINE)
    replies, meta = replies_in(record["messages"]), record.get("meta", {})
    if not replies or replies[0] == 0:
        raise Refused("It needs a prompt, and a reply after it.")
    names = {name: meta.get(name, "") for name in _META}
    return Example(record["messages"], steps=meta.get("steps", len(replies)), **names)


def lines_of(examples: Iterable[Example]) -> Iterator[str]:
    # Escaped, so that no reader takes a line separator in a page's text for the end of the line.
    return (json.dumps(example.as_json()) + "\n" for example in examples)


def write(path: Path, examples: Iterable[Example]) -> None:
    with path.open("w", encoding="ascii") as file:
        file.writelines(lines_of(examples))


def read(path: Path) -> list[Example]:
    try:
        lines = path.read_bytes().splitlines()
    except OSError as error:
        raise Refused(f"Can't read {path}: {error.strerror}.") from error
    examples = []
    for number, line in enumerate(lines, 1):
        if line.strip():
            with naming(f"{path}, line {number}"):
                examples.append(example_from(parse_json(line)))
    return examples
