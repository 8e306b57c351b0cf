"""On the real tokenizer and weights of SmolLM2-135M-Instruct."""

import json
import mmap
import os
import shutil
import struct
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import pytest
from django.core.management import CommandError

from agents.llm.engine import stop_engine
from agents.models import ModelServer
from agents.step_format.wire import message
from training.examples import Example
from training.tuning.encoding import IGNORED, Encoder

pytestmark = pytest.mark.training

CACHE = Path(os.environ.get("THOLOS_TEST_CACHE", Path.home() / ".cache" / "tholos-test"))
RULE_KEY = b"tokenizer.ggml.pre"
BASE = CACHE / "weights" / "135M"
REPLIES = [
    '{"thought":"Look.","tool":"note_read","args":{"title":"Café ☕"}}',
    '{"thought":"","tool":"finish","args":{"summary":"Done."}}',
]
EXAMPLE = Example(
    [
        message("system", "You are Clerk."),
        message("user", f"Reply with {REPLIES[1]}"),
        message("assistant", REPLIES[0]),
        message("user", '<tool_response>\n{"text":"Milk"}\n</tool_response>'),
        message("assistant", REPLIES[1]),
    ],
    *("id", "notes", "answer", "reference", 2),
)
THINK = "<think>\n\n</think>\n\n"


def thinking_template(in_history):
    before_reply = f"{{% if m.role == 'assistant' %}}{THINK}{{{{ '' }}}}{{% endif %}}" if in_history else ""
    return (
        "{% for m in messages %}<|im_start|>{{ m.role }}\n"
        f"{before_reply}{{{{ m.content }}}}<|im_end|>\n"
        "{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\n"
        f"{{% if enable_thinking is false %}}{THINK}{{% endif %}}{{% endif %}}"
    )


@pytest.fixture
def tokenizer():
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(BASE)


def learnt(tokenizer, sequences):
    """Each stretch of tokens with a loss, as text, with all the text before it."""
    for one in sequences:
        for has_loss, group in groupby(enumerate(one.labels), key=lambda pair: pair[1] != IGNORED):
            places, labels = zip(*group, strict=True)
            if has_loss:
                yield tokenizer.decode(one.input_ids[: places[0]]), tokenizer.decode(list(labels))


@pytest.mark.parametrize(
    ("template", "count", "opening"),
    [(None, 1, ""), (thinking_template(True), 1, THINK), (thinking_template(False), 2, THINK)],
)
def test_loss_falls_on_each_reply_and_its_end_token_after_the_serving_prompt(
    tokenizer, template, count, opening
):
    tokenizer.chat_template = template or tokenizer.chat_template
    tokenizer.eos_token = "<|endoftext|>"
    sequences = Encoder(tokenizer).encode(EXAMPLE)
    options = {"tokenize": False, "add_generation_prompt": True, "enable_thinking": False}
    prompts = [tokenizer.apply_chat_template(EXAMPLE.messages[:end], **options) for end in (2, 4)]
    assert all(prompt.endswith(f"assistant\n{opening}") for prompt in prompts)
    assert list(learnt(tokenizer, sequences)) == [
        (p, f"{r}<|im_end|>") for p, r in zip(prompts, REPLIES, strict=True)
    ]
    assert len(sequences) == count


def test_a_routines_made_up_reads_get_no_loss(tokenizer):
    sequences = Encoder(tokenizer).encode(replace(EXAMPLE, steps=1))
    assert [text for _, text in learnt(tokenizer, sequences)] == [f"{REPLIES[1]}<|im_end|>"]


@pytest.mark.servers
@pytest.mark.parametrize(
    ("rule", "by_llama_cpp", "ending"),
    [
        (b"smollm", False, ""),
        (b"qwen2", False, "try --llama-cpp."),
        (b"qwen2", True, "checkout of llama.cpp."),
    ],
)
def test_only_a_gguf_that_splits_text_otherwise_is_warned_of(tmp_path, rule, by_llama_cpp, ending):
    from training.tuning.tokenizer_check import doubt

    gguf = shutil.copyfile(CACHE / "smol-135M.gguf", tmp_path / "model.gguf")
    with gguf.open("r+b") as file, mmap.mmap(file.fileno(), 0) as content:
        content.seek(content.find(RULE_KEY) + len(RULE_KEY))
        _, length = struct.unpack("<IQ", content.read(12))
        content.write(rule.ljust(length, b"\0"))
    warning = doubt(gguf=gguf, base=str(BASE), by_llama_cpp=by_llama_cpp)
    assert warning.endswith(ending) and bool(warning) == bool(ending)


@pytest.mark.servers
def test_from_scenarios_to_a_model_that_answers(command, tmp_path, monkeypatch, request):
    from safetensors.torch import load_file

    monkeypatch.setenv("PATH", f"{CACHE / 'ollama' / 'bin'}{os.pathsep}{os.environ['PATH']}")
    data, out = tmp_path / "data", tmp_path / "tuned"
    command("make_dataset", "--out", data, "--count", 4, "--reference")
    tune = ("finetune", "--data", data, "--out", out, "--base", BASE, "--batch", 1, "--max-steps", 3)
    command(*tune)
    weights = load_file(out / "adapter" / "adapter_model.safetensors")
    assert {name.split(".")[-3] for name in weights} == {
        f"{p}_proj" for p in ["q", "k", "v", "o", "gate", "up", "down"]
    }
    assert all(tensor.any() for tensor in weights.values())
    assert "Validation loss at step 3" in (out / "README.md").read_text()
    assert (out / "loss.png").read_bytes().startswith(b"\x89PNG")

    shutil.rmtree(out / "adapter")
    (out / "checkpoint-3" / "trainer_state.json").unlink()
    assert "Carrying on from checkpoint-2" in command(*tune)
    resumed = load_file(out / "adapter" / "adapter_model.safetensors")
    assert all(resumed[name].allclose(tensor, atol=1e-6) for name, tensor in weights.items())
    with pytest.raises(CommandError, match="differs in: rank"):
        command(*tune, "--rank", 8)

    request.addfinalizer(stop_engine)
    said = command("export_model", out)
    assert "Added tuned" in said
    # SmolLM2's splitting rule is "smollm", which only some converters know. Its type and length come first.
    rule = RULE_KEY + struct.pack("<IQ", 8, 6) + b"smollm"
    assert ("splits text" in said) == (rule not in (out / "tuned-Q4_K_M.gguf").read_bytes())
    server = ModelServer.objects.get(name="tuned")
    server.max_tokens = 16
    server.save()
    results = tmp_path / "results.jsonl"
    command("bench", "--scenarios", data / "val-scenarios", "--out", results)
    result = json.loads(results.read_text())
    assert result["model"] == "tuned" and result["tokens"]["out"] > 0
