"""Model servers and a hub on loopback, each with the habits of the real one."""

import hashlib
import json
import socket
import struct
import threading
from contextlib import contextmanager

from jsonschema import Draft202012Validator

from tests.loopback import serving

STEP = '{"thought":"Done.","tool":"finish","args":{"summary":"Grüße"}}'
MESSAGES = [{"role": "system", "content": "You are Scout."}, {"role": "user", "content": "Finish."}]
SCHEMA = {
    "anyOf": [
        {
            "type": "object",
            "properties": {
                "thought": {"type": "string"},
                "tool": {"const": "finish"},
                "args": {"type": "object"},
            },
        }
    ]
}


def completion(content=STEP, finish_reason="stop", usage=(100, 20), **message):
    return {
        "choices": [{"message": {"content": content, **message}, "finish_reason": finish_reason}],
        "usage": {"prompt_tokens": usage[0], "completion_tokens": usage[1]},
    }


def refusal(message, status=400, **fields):
    return status, {"error": {"message": message, **fields}}


def gguf_header(context):
    def text(value):
        return struct.pack("<Q", len(value)) + value

    entries = [
        text(b"general.architecture") + struct.pack("<I", 8) + text(b"llama"),
        text(b"general.tags") + struct.pack("<IIQ", 9, 8, 2) + text(b"small") + text(b"chat"),
        text(b"llama.head_counts") + struct.pack("<IIQ2H", 9, 2, 2, 4, 4),
        text(b"llama.context_length") + struct.pack("<II", 4, context),
    ]
    return b"GGUF" + struct.pack("<IQQ", 3, 0, len(entries)) + b"".join(entries)


def unused_address():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"127.0.0.1:{listener.getsockname()[1]}"


class Generic:
    """Answers with `script`, entries of (status, body[, headers]), before it answers as itself."""

    model = "small"
    context = 4096
    chat_path = "/v1/chat/completions"
    step = STEP

    def __init__(self):
        self.script, self.bodies, self.keys = [], [], []
        self.loading = False

    def pages(self):
        return {"/v1/models": {"data": [{"id": self.model}]}}

    def chat(self, body):
        return 200, completion(self.step)

    def too_long(self, body):
        return sum(len(message["content"].split()) for message in body["messages"]) > self.context

    def __call__(self, request):
        body = json.loads(request.body() or "{}")
        self.keys.append(request.headers.get("Authorization"))
        if self.loading:
            answer = refusal("Loading model", 503, type="unavailable_error")
        elif request.path == self.chat_path:
            self.bodies.append(body)
            answer = self.script.pop(0) if self.script else self.chat(body)
        elif request.path in self.pages():
            answer = 200, self.pages()[request.path]
        else:
            answer = 404, "404 page not found"
        status, data, *headers = answer
        request.reply(data if isinstance(data, str | bytes) else json.dumps(data), status, *headers)


class LlamaCpp(Generic):
    def pages(self):
        return {
            "/v1/models": {"data": [{"id": self.model, "owned_by": "llamacpp"}]},
            "/props": {"default_generation_settings": {"n_ctx": self.context}},
        }

    def chat(self, body):
        if self.too_long(body):
            message = "the request exceeds the available context size"
            return refusal(
                message, type="exceed_context_size_error", n_prompt_tokens=5000, n_ctx=self.context
            )
        if body.get("chat_template_kwargs") != {"enable_thinking": False}:
            return 200, completion("", "length", reasoning_content="Let me think")
        return 200, {**completion(self.step), "timings": {"cache_n": 64, "prompt_n": 36, "predicted_ms": 500}}


class Vllm(LlamaCpp):
    def pages(self):
        return {
            "/v1/models": {"data": [{"id": self.model, "owned_by": "vllm", "max_model_len": self.context}]}
        }

    def chat(self, body):
        if not self.too_long(body):
            return super().chat(body)
        message = (
            "This model's maximum context length is 4096 tokens. However, you requested 5512 tokens "
            "(5000 in the messages, 512 in the completion)."
        )
        return 400, {"object": "error", "message": message, "code": 400}


class Ollama(Generic):
    chat_path = "/api/chat"
    sorts_schema_keys = False

    def pages(self):
        embedder = {"name": "embedder:latest", "details": {"family": "nomic-bert"}}
        return {
            "/v1/models": {"data": [{"id": self.model, "owned_by": "library"}]},
            "/api/version": {"version": "0.24.0"},
            "/api/tags": {"models": [{"name": self.model, "details": {"family": "llama"}}, embedder]},
            "/api/show": {
                "model_info": {"general.architecture": "llama", "llama.context_length": self.context}
            },
        }

    def chat(self, body):
        if self.too_long(body) and body.get("truncate") is False and body.get("shift") is False:
            return 400, {"error": "the input length exceeds the context length"}
        if body.get("think") is not False or body.get("stream") is not False:
            return 200, {"message": {"content": "", "thinking": "Let me think"}, "done_reason": "length"}
        sort = self.sorts_schema_keys and isinstance(body.get("format"), dict)
        return 200, {
            "message": {"content": json.dumps(json.loads(self.step), sort_keys=True) if sort else self.step},
            "done": True,
            "done_reason": "stop",
            "prompt_eval_count": 100,
            "eval_count": 20,
            "eval_duration": 2_000_000_000,
        }


class LmStudio(Generic):
    def pages(self):
        loaded = [{"config": {"context_length": self.context}}]
        models = [
            {"key": self.model, "type": "llm", "loaded_instances": loaded},
            {"key": "e", "type": "embedding"},
        ]
        return {
            **super().pages(),
            "/api/version": {"error": "Unexpected endpoint or method."},
            "/api/v1/models": {"models": models},
        }

    def chat(self, body):
        if body.get("response_format", {}).get("type") == "json_object":
            return 400, {"error": "'response_format.type' must be 'json_schema' or 'text'"}
        if self.too_long(body):
            return 200, {
                "error": "Trying to keep the first 5000 tokens when context the overflows. However, the "
                "model is loaded with context length of only 4096 tokens, which is not enough."
            }
        return 200, completion("", reasoning_content=self.step)


def parts_of(schema):
    yield schema
    inner = [*schema.get("anyOf", ()), *schema.get("properties", {}).values()]
    for part in [*inner, *([schema["items"]] if "items" in schema else ())]:
        yield from parts_of(part)


def is_satisfiable(schema):
    values = schema.get("enum", [schema["const"]] if "const" in schema else [])
    return all("type" in schema and Draft202012Validator(schema).is_valid(value) for value in values)


class Anthropic(Generic):
    def __call__(self, request):
        if request.path == "/v1/models" and not request.headers.get("x-api-key"):
            return request.reply(json.dumps(refusal("x-api-key header is required")[1]), 401)
        return super().__call__(request)

    def chat(self, body):
        for part in parts_of(body["response_format"]["json_schema"]["schema"]):
            for bound in {"minimum", "maximum", "maxItems"} & part.keys():
                return refusal(f"For '{part['type']}' type, property '{bound}' is not supported")
        return super().chat(body)


class Thinker(Generic):
    def chat(self, body):
        thinking = {"completion_tokens_details": {"reasoning_tokens": min(900, body["max_tokens"])}}
        reply = completion() if body["max_tokens"] > 1000 else completion('{"thou', "length")
        return 200, reply | {"usage": reply["usage"] | thinking}


class OpenAi(Generic):
    fields = {"model", "messages", "stream", "response_format", "max_completion_tokens", "temperature"}

    def chat(self, body):
        for name in sorted(set(body) - self.fields):
            if name == "max_tokens":
                return refusal("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
            return refusal(f"Unrecognized request argument supplied: {name}")
        schema = body["response_format"]["json_schema"]["schema"]
        if schema.get("type") != "object" or "anyOf" in schema:
            return refusal("Invalid schema for response_format 'step': must be of 'type: \"object\"'.")
        if '{"const"' in json.dumps(schema):
            return refusal("Invalid schema for response_format 'step': schema must have a 'type' key.")
        if not all(map(is_satisfiable, parts_of(schema))):
            return refusal("Invalid schema for response_format 'step': const value does not match its type.")
        if self.too_long(body):
            message = "The maximum context length is 4096 tokens. Your messages resulted in 5000 tokens."
            return refusal(message, code="context_length_exceeded")
        [wrapper] = schema["required"]
        return 200, completion(f'{{"{wrapper}": {self.step}}}')


class OpenRouter(OpenAi):
    fields = OpenAi.fields | {"max_tokens", "provider", "reasoning"}

    def pages(self):
        return {
            "/v1/models": {"data": [{"id": self.model, "context_length": self.context, "top_provider": {}}]}
        }

    def chat(self, body):
        if self.too_long(body):
            message = "This endpoint's maximum context length is 4096 tokens (5000 of text input)."
            return refusal(message, 200, code=400)
        if body.get("provider") != {"require_parameters": True}:
            return 200, completion("Sure! I have finished.")
        return super().chat(body)


class Hub:
    """One repository. Its files come from another port, as the real ones come from a CDN."""

    def __init__(self):
        self.content = (gguf_header(context=2048) + bytes(range(256)) * 400)[:100_000]
        self.files = ["README.md", "model-Q8_0.gguf", "model-Q4_K_M.gguf"]
        self.status = 200
        self.stop_at = self.checksum = None
        self.honours_range = True
        self.hang_up = threading.Event()
        self.hang_up.set()
        self.ranges, self.cdn_keys, self.resolved = [], [], []

    def site(self, request):
        if self.status != 200:
            return request.reply(b"", self.status)
        if request.path.startswith("/api/models/"):
            return request.reply(
                json.dumps({"id": "x/y", "siblings": [{"rfilename": f} for f in self.files]})
            )
        if request.path.rpartition("/resolve/main/")[2] not in self.files:
            return request.reply(b"", 404)
        self.resolved.append(request.path)
        checksum = self.checksum or hashlib.sha256(self.content).hexdigest()
        headers = {
            "X-Linked-Etag": f'"{checksum}"',
            "X-Linked-Size": len(self.content),
            "X-Repo-Commit": "c" * 40,
        }
        return request.reply(b"", 302, {"Location": f"{self.cdn_url}/blob", **headers})

    def cdn(self, request):
        asked = request.headers.get("Range")
        self.ranges.append(asked)
        self.cdn_keys.append(request.headers.get("Authorization"))
        start = int(asked.removeprefix("bytes=").rstrip("-")) if asked and self.honours_range else 0
        length = {"Content-Length": len(self.content) - start}
        request.reply(self.content[start : self.stop_at], 206 if start else 200, length)
        self.hang_up.wait(20)

    @contextmanager
    def running(self):
        with serving(self.site) as self.url, serving(self.cdn) as self.cdn_url:
            try:
                yield self
            finally:
                self.hang_up.set()
