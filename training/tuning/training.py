"""LoRA on trl's trainer, with checkpoints."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from accelerate import PartialState
from datasets import Dataset
from peft import LoraConfig
from transformers import AutoModelForCausalLM, AutoTokenizer, BitsAndBytesConfig, TrainerCallback, set_seed
from trl import SFTConfig, SFTTrainer

from training.examples import Example
from training.tuning import model_card
from training.tuning.encoding import IGNORED, Encoded, Encoder
from training.tuning.recipe import ADAPTER, WARM_UP, Recipe, check_same, save
from workspace.errors import Refused

CHECKPOINT_SECONDS = 300
VALIDATIONS = 4
# The trainer writes this last, so a checkpoint without it was cut short.
_STATE = "trainer_state.json"


def finetune(
    recipe: Recipe,
    train: Sequence[Example],
    validation: Sequence[Example],
    *,
    folder: Path,
    at_once: int,
    say: Callable[[str], None],
) -> None:
    """Trains an adapter and saves it in the folder. Under accelerate, every process calls this.

    `at_once` sequences go through a device together.
    """
    check_same(recipe, folder)
    processes = PartialState()
    together = at_once * processes.num_processes
    if recipe.batch % together:
        raise Refused(f"A batch of {recipe.batch} can't be made of {together} sequences at once.")
    set_seed(recipe.seed)
    tokenizer = loaded(AutoTokenizer, recipe.base)
    encoder = Encoder(tokenizer)
    learn, too_long = _encoded(encoder, train, recipe.max_length)
    check, _ = _encoded(encoder, validation, recipe.max_length)
    if not learn:
        raise Refused(f"No example fits in {recipe.max_length} tokens. Raise --max-length.")
    size = model_card.Size(
        examples=len(train) - too_long,
        tokens=sum(len(one.labels) for one in learn),
        learnt=sum(label != IGNORED for one in learn for label in one.labels),
        teachers=sorted({example.teacher for example in train} - {""}),
    )
    trainer = SFTTrainer(
        model=_base_model(recipe.base, processes.local_process_index),
        args=_settings(recipe, folder, at_once, recipe.batch // together, validates=bool(check)),
        train_dataset=Dataset.from_list([vars(one) for one in learn]),
        eval_dataset=Dataset.from_list([vars(one) for one in check]) if check else None,
        processing_class=tokenizer,
        peft_config=LoraConfig(
            r=recipe.rank, lora_alpha=recipe.alpha, target_modules="all-linear", task_type="CAUSAL_LM"
        ),
        callbacks=[_Checkpoints()],
    )
    checkpoint = _last_checkpoint(folder)
    if processes.is_main_process:
        save(recipe, folder)
        say(f"{size.examples:,} examples, {size.tokens:,} tokens. {too_long} were too long and are left out.")
        say(f"Carrying on from {checkpoint.name}." if checkpoint else f"Checkpoints go to {folder}.")
    trainer.train(resume_from_checkpoint=checkpoint and str(checkpoint))
    trainer.save_model(str(folder / ADAPTER))
    if processes.is_main_process:
        model_card.write(folder, recipe, size, trainer.state.log_history)


def loaded(kind: Any, base: str, **options: Any) -> Any:
    try:
        return kind.from_pretrained(base, **options)
    except (OSError, ValueError) as error:
        raise Refused(f"Can't load the base model {base}: {str(error).splitlines()[0]}") from error


def _encoded(encoder: Encoder, examples: Sequence[Example], limit: int) -> tuple[list[Encoded], int]:
    """Returns the sequences of the examples that fit, and the number of those that don't.

    Cutting a long example would teach a reply with no end.
    """
    fitting = [s for s in map(encoder.encode, examples) if all(len(one.labels) <= limit for one in s)]
    return [one for sequences in fitting for one in sequences], len(examples) - len(fitting)


def _bfloat16() -> bool:
    """Says whether the hardware has bfloat16. Emulated, it is slower than float32."""
    if torch.cuda.is_available():
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def _base_model(base: str, device: int) -> Any:
    dtype = torch.bfloat16 if _bfloat16() else torch.float32
    if not torch.cuda.is_available():
        return loaded(AutoModelForCausalLM, base, dtype=dtype)
    four_bits = BitsAndBytesConfig(
        load_in_4bit=True,
        bnb_4bit_quant_type="nf4",
        bnb_4bit_use_double_quant=True,
        bnb_4bit_compute_dtype=dtype,
    )
    return loaded(
        AutoModelForCausalLM, base, dtype=dtype, quantization_config=four_bits, device_map={"": device}
    )


def _settings(recipe: Recipe, folder: Path, at_once: int, accumulated: int, *, validates: bool) -> Any:
    on_gpu = torch.cuda.is_available()
    return SFTConfig(
        output_dir=str(folder),
        num_train_epochs=recipe.epochs,
        max_steps=recipe.max_steps or -1,
        per_device_train_batch_size=at_once,
        per_device_eval_batch_size=at_once,
        gradient_accumulation_steps=accumulated,
        learning_rate=recipe.learning_rate,
        lr_scheduler_type="cosine",
        warmup_steps=WARM_UP,  # Below 1, it is a share of all steps.
        seed=recipe.seed,
        max_length=None,
        bf16=_bfloat16(),
        use_cpu=not on_gpu,
        # It saves memory at the price of a third more time, which a CPU can't spare.
        activation_checkpointing=on_gpu,
        ddp_find_unused_parameters=False,
        logging_steps=1,
        eval_strategy="steps" if validates else "no",
        eval_steps=1 / VALIDATIONS,
        save_strategy="steps",
        save_steps=0.1,
        save_total_limit=2,
        report_to="none",
    )


class _Checkpoints(TrainerCallback):  # type: ignore[misc]
    """A callback that saves every few minutes besides each tenth of the way, which on a CPU can be hours."""

    def __init__(self) -> None:
        self.last = time.monotonic()

    def on_step_end(self, args: Any, state: Any, control: Any, **others: Any) -> None:
        # Several processes must all save at the same step, and their clocks don't agree.
        if args.world_size == 1 and time.monotonic() - self.last > CHECKPOINT_SECONDS:
            control.should_save = True

    def on_save(self, args: Any, state: Any, control: Any, **others: Any) -> None:
        self.last = time.monotonic()


def _last_checkpoint(folder: Path) -> Path | None:
    whole = [state.parent for state in folder.glob(f"checkpoint-*/{_STATE}")]
    return max(whole, key=lambda path: int(path.name.rpartition("-")[2]), default=None)
