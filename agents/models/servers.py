import os
import re
from pathlib import PurePath

from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models import Q
from django.db.models.functions import Lower

from workspace.encryption import SecretField

DEFAULT_CONTEXT = 16_384
LONGEST_TIMEOUT = 24 * 60 * 60
KEY_SHAPE = re.compile(r"[!-~]{1,4000}")


class ApiKey(models.Model):
    """A stored secret, or the name of the environment variable that holds one."""

    name = models.CharField(max_length=100, unique=True)
    secret = SecretField(blank=True)
    env_var = models.CharField(
        "environment variable",
        max_length=100,
        blank=True,
        help_text="Instead of storing the key, read it from this variable, such as OPENAI_API_KEY.",
    )

    class Meta:
        verbose_name = "API key"
        ordering = ["name"]
        constraints = [
            models.CheckConstraint(
                name="api_key_has_one_source",
                condition=(Q(secret="") & ~Q(env_var="")) | (~Q(secret="") & Q(env_var="")),
                violation_error_message="Give either the key or an environment variable, not both.",
            )
        ]

    def __str__(self) -> str:
        return self.name

    def clean(self) -> None:
        if self.secret and not KEY_SHAPE.fullmatch(self.secret):
            raise ValidationError({"secret": "A key has no spaces and only ASCII characters. Copy it again."})
        # Many keys would pass for a name, but few are in capitals, and a name is shown on pages.
        is_name = re.fullmatch(r"[A-Z_][A-Z0-9_]*", self.env_var) or self.env_var in os.environ
        if self.env_var and not is_name:
            raise ValidationError(
                {"env_var": "Give the variable's name, such as OPENAI_API_KEY, not the key."}
            )


class ModelServer(models.Model):
    """One model, and how to reach it."""

    class Kind(models.TextChoices):
        BUILT_IN = "builtin", "Built-in engine"
        LLAMA_CPP = "llamacpp", "llama.cpp"
        OLLAMA = "ollama", "Ollama"
        LM_STUDIO = "lmstudio", "LM Studio"
        VLLM = "vllm", "vLLM"
        OPENAI = "openai", "OpenAI"
        OPENROUTER = "openrouter", "OpenRouter"
        GENERIC = "generic", "OpenAI-compatible"

    class JsonMode(models.TextChoices):
        SCHEMA = "schema", "Schema"
        OBJECT = "object", "Any JSON object"
        NONE = "none", "Unconstrained"

    name = models.CharField(max_length=200)
    kind = models.CharField(max_length=20, choices=Kind, default=Kind.GENERIC)
    base_url = models.CharField(
        "address", max_length=500, blank=True, help_text="Like http://localhost:8080/v1."
    )
    model = models.CharField(max_length=500, blank=True, help_text="The model's id on that server.")
    gguf = models.CharField(
        "GGUF",
        max_length=1000,
        blank=True,
        help_text="For the built-in engine: a file, or a Hugging Face repository as owner/name.",
    )
    api_key = models.ForeignKey(ApiKey, models.PROTECT, null=True, blank=True, verbose_name="API key")
    json_mode = models.CharField("JSON mode", max_length=10, choices=JsonMode, default=JsonMode.SCHEMA)
    context = models.PositiveIntegerField(
        default=DEFAULT_CONTEXT, validators=[MinValueValidator(256)], help_text="In tokens."
    )
    temperature = models.FloatField(default=0.2, validators=[MinValueValidator(0), MaxValueValidator(2)])
    max_tokens = models.PositiveIntegerField(
        default=512, validators=[MinValueValidator(16)], help_text="The most that one step may take."
    )
    parallel = models.PositiveSmallIntegerField(
        default=1,
        validators=[MinValueValidator(1)],
        help_text="How many requests the server takes at a time.",
    )
    timeout = models.PositiveIntegerField(
        null=True,
        blank=True,
        validators=[MinValueValidator(1), MaxValueValidator(LONGEST_TIMEOUT)],
        help_text="The seconds that one reply may take. Left empty, it is 600 (180 at OpenAI and "
        "OpenRouter), and more for a long prompt.",
    )
    tuned = models.BooleanField(
        "tuned for Tholos",
        null=True,
        blank=True,
        help_text="Others get advice before their prompt. Unknown means: if “tholos” is in its name.",
    )
    is_default = models.BooleanField("default", default=False)
    awaits_probe = models.BooleanField(
        default=False,
        editable=False,
        help_text="It was down when added, so its kind and context are guesses.",
    )

    class Meta:
        ordering = ["name"]
        constraints = [
            models.UniqueConstraint(
                Lower("name"),
                name="model_server_name",
                violation_error_message="There is already a model with that name.",
            ),
            models.UniqueConstraint(
                fields=["is_default"], condition=Q(is_default=True), name="one_default_model"
            ),
        ]

    def __str__(self) -> str:
        return self.name

    def clean(self) -> None:
        if self.is_built_in:
            if not self.gguf or self.base_url or self.model or self.api_key:
                raise ValidationError(
                    "The built-in engine takes a GGUF, and no address, model id or API key."
                )
            if self.parallel != 1:
                raise ValidationError("The built-in engine takes one request at a time.")
        elif self.gguf or not (self.base_url and self.model):
            raise ValidationError("Give either a server's address and a model id, or a GGUF.")
        if self.kind == self.Kind.LM_STUDIO and self.json_mode == self.JsonMode.OBJECT:
            raise ValidationError("LM Studio has no mode for any JSON object. Use the schema mode.")
        if self.max_tokens >= self.context:
            raise ValidationError(
                f"A step of {self.max_tokens} tokens leaves no room in a context of {self.context}."
            )

    @property
    def is_built_in(self) -> bool:
        return self.kind == self.Kind.BUILT_IN

    @property
    def is_tuned(self) -> bool:
        named = f"{self.name} {self.model} {PurePath(self.gguf).name}"
        return "tholos" in named.lower() if self.tuned is None else self.tuned
