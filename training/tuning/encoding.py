"""From an example to tokens, with the loss on each reply's JSON and its end token alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from agents.step_format.wire import Message, message
from training.examples import Example
from workspace.errors import Refused

IGNORED = -100
Span = tuple[int, int]


@dataclass(frozen=True)
class Encoded:
    input_ids: list[int]
    labels: list[int]


class Encoder:
    """A tokenizer of examples, in which each reply follows exactly the prompt that a server would build.

    Usually each prompt continues the one before, and a run is one sequence. A template that leaves the empty
    think block out of earlier turns makes a sequence for each reply.
    """

    def __init__(self, tokenizer: Any) -> None:
        if not tokenizer.chat_template:
            raise Refused("The base model has no chat template. Choose an instruction-tuned one.")
        self.tokenizer = tokenizer
        self.end = self._end_token()

    def encode(self, example: Example) -> list[Encoded]:
        return [self._tokens(text, spans) for text, spans in self._sequences(example)]

    def _render(self, messages: list[Message], *, to_answer: bool) -> str:
        options = {"tokenize": False, "add_generation_prompt": to_answer, "enable_thinking": False}
        return str(self.tokenizer.apply_chat_template(messages, **options))

    def _end_token(self) -> str:
        """Returns the token that the template closes a reply with: not always the tokenizer's end of text."""
        reply = '{"end":0}'
        tail = self._render([message("user", "?"), message("assistant", reply)], to_answer=False)
        tail = tail.rpartition(reply)[2]
        closing = [token for token in self.tokenizer.get_added_vocab() if token.strip() and token in tail]
        return str(min(closing, key=tail.index, default=self.tokenizer.eos_token))

    def _sequences(self, example: Example) -> Iterator[tuple[str, list[Span]]]:
        text = ""
        spans: list[Span] = []
        for index in example.learnt:
            prompt = self._render(example.messages[:index], to_answer=True)
            if not prompt.startswith(text):
                yield text, spans
                spans = []
            text = prompt + example.messages[index]["content"] + self.end
            spans.append((len(prompt), len(text)))
        yield text, spans

    def _tokens(self, text: str, spans: list[Span]) -> Encoded:
        found = self.tokenizer(text, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
        labels = [
            token if any(start < last and first < end for start, end in spans) else IGNORED
            for token, (first, last) in zip(found["input_ids"], found["offset_mapping"], strict=True)
        ]
        return Encoded(found["input_ids"], labels)
