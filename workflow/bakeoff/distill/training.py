"""LoRA (Hu et al., 2021) on every linear layer, with the loss on the plan alone.

The loop is not transformers' Trainer, whose checkpoint is several files that a kill can leave half written.
"""

import math
import random
import shutil
import sys
import time
from collections.abc import Iterator
from dataclasses import asdict
from datetime import timedelta
from itertools import count, islice
from pathlib import Path
from statistics import fmean
from typing import Any

import peft
import torch
import transformers

from bakeoff.core.errors import BakeoffError, say
from bakeoff.core.files import atomic, read_json
from bakeoff.distill.inputs import Base
from bakeoff.distill.output import Figures, Outcome
from bakeoff.distill.settings import Settings
from bakeoff.distill.tokens import FROM_DISK, Tokens, unusable

LINES = 10


class Progress:
    """One live line on a terminal, and a line for each tenth of the steps elsewhere."""

    def __init__(self, done: int, steps: int) -> None:
        self._first, self._steps, self._began = done, steps, time.monotonic()
        self._losses: list[float] = []

    def show(self, done: int, loss: float) -> None:
        self._losses.append(loss)
        left = (time.monotonic() - self._began) / (done - self._first) * (self._steps - done)
        line = (
            f"step {done:,} of {self._steps:,}: loss {fmean(self._losses):.3f}, {timedelta(seconds=round(left))} left"
        )
        new_tenth = done * LINES // self._steps > (done - 1) * LINES // self._steps
        if sys.stderr.isatty():
            print(f"\r\x1b[K{line}", end="\n" * (done == self._steps), file=sys.stderr, flush=True)
        elif new_tenth or done == self._first + 1:
            print(line, file=sys.stderr, flush=True)
        if new_tenth:
            self._losses.clear()


CHECKPOINT_SECONDS = 20
WARM_UP_SHARE = 0.1


def choose_device() -> tuple[str, torch.dtype]:
    if torch.cuda.is_available():
        return "cuda", torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float32
    return "mps" if torch.backends.mps.is_available() else "cpu", torch.float32


def load(base: Base, folder: Path) -> Any:
    device, dtype = choose_device()
    try:
        model, report = transformers.AutoModelForCausalLM.from_pretrained(
            folder, dtype=dtype, use_safetensors=True, output_loading_info=True, **FROM_DISK
        )
    except Exception as error:  # safetensors and transformers share no class of error
        raise unusable(base, error) from error
    if missing := sorted(report["missing_keys"]):
        raise BakeoffError(f'--base: the weights of "{base.name}" lack {missing[0]}; name a whole chat model')
    return model.to(device)


def _predict(model: Any, tokens: Tokens) -> tuple[torch.Tensor, torch.Tensor]:
    """The summed loss of the plan's tokens, and for each whether it was the likeliest."""
    given = torch.tensor([tokens.prompt + tokens.plan[:-1]], device=model.device)
    wanted = torch.tensor(tokens.plan, device=model.device)
    logits = model(input_ids=given, use_cache=False, logits_to_keep=len(wanted)).logits[0, -len(wanted) :].float()
    return torch.nn.functional.cross_entropy(logits, wanted, reduction="sum"), logits.argmax(-1) == wanted


def validate(model: Any, held_out: list[Tokens]) -> Figures:
    model.eval()
    with torch.no_grad():
        losses, hits = zip(*(_predict(model, tokens) for tokens in held_out), strict=True)
    total = sum(map(len, hits))
    return Figures(
        loss=sum(map(float, losses)) / total,
        token_accuracy=sum(int(hit.sum()) for hit in hits) / total,
        exact_plans=sum(bool(hit.all()) for hit in hits) / len(hits),
    )


def _batches(examples: list[Tokens], settings: Settings) -> Iterator[list[Tokens]]:
    for epoch in count():
        order = random.Random(f"{settings.seed} {epoch}").sample(examples, len(examples))
        yield from (order[start : start + settings.batch] for start in range(0, len(order), settings.batch))


def _rate(settings: Settings, step: int, steps: int) -> float:
    """Rises, and then falls in a straight line. The first step is 0."""
    rising = math.ceil(WARM_UP_SHARE * steps)
    return settings.rate * min((step + 1) / rising, (steps - step) / (steps - rising + 1))


def _learn(model: Any, optimizer: torch.optim.Optimizer, batch: list[Tokens]) -> float:
    """One example at a time, so that no work goes to padding, and memory does not grow with the batch."""
    total, mean = sum(len(tokens.plan) for tokens in batch), 0.0
    for tokens in batch:
        loss: Any = _predict(model, tokens)[0] / total
        loss.backward()
        mean += loss.item()
    torch.nn.utils.clip_grad_norm_(optimizer.param_groups[0]["params"], 1.0)
    optimizer.step()
    optimizer.zero_grad()
    return mean


def _train(model: Any, examples: list[Tokens], held_out: list[Tokens], settings: Settings, file: Path) -> Any:
    """Returns the last checkpoint."""
    optimizer = torch.optim.AdamW([one for one in model.parameters() if one.requires_grad], weight_decay=0)
    steps, began = settings.steps(len(examples)), time.monotonic()
    if file.exists():
        state = torch.load(file, map_location="cpu", weights_only=True)
        peft.set_peft_model_state_dict(model, state["adapter"])
        optimizer.load_state_dict(state["optimizer"])
        began -= state["seconds"]
        say(f"Resuming after step {state['step']} of {steps}")
    else:
        # A new adapter changes nothing, so these are the base's figures.
        state = {"step": 0, "before": asdict(validate(model, held_out))}
    say(f"Before: {Figures(**state['before'])}")
    model.train()
    progress, saved = Progress(state["step"], steps), -math.inf
    for step, batch in islice(enumerate(_batches(examples, settings)), state["step"], steps):
        # For a base with dropout: a step then draws the same numbers after a resume.
        torch.manual_seed(settings.seed + step)
        optimizer.param_groups[0]["lr"] = _rate(settings, step, steps)
        if not math.isfinite(loss := _learn(model, optimizer, batch)):
            file.unlink(missing_ok=True)
            raise BakeoffError(f"the loss at step {step + 1} is {loss}; lower --rate, and check the base's weights")
        if time.monotonic() - saved >= CHECKPOINT_SECONDS or step + 1 == steps:
            state |= {"step": step + 1, "seconds": time.monotonic() - began, "optimizer": optimizer.state_dict()}
            state["adapter"] = peft.get_peft_model_state_dict(model, save_embedding_layers=False)
            with atomic(file) as partial, partial.open("wb") as stream:
                torch.save(state, stream)
            saved = time.monotonic()
        progress.show(step + 1, loss)
    return state


def _save(model: Any, base: Base, folder: Path) -> None:
    config = read_json(base.folder / "config.json")
    stored = {"bfloat16": torch.bfloat16, "float16": torch.float16}.get(config.get("dtype", config.get("torch_dtype")))
    merged = model.merge_and_unload().to(stored or model.dtype)
    merged.save_pretrained(folder)
    # The base's own files, since transformers would rewrite them in forms that other programs may not read.
    same_kind = config.get("architectures") == [type(merged).__name__]
    for file in base.settings + base.notices:
        if same_kind or file.name != "config.json":
            shutil.copyfile(file, folder / file.name)
    # safetensors makes its files private, whatever the umask.
    for file in folder.glob("*.safetensors"):
        shutil.copymode(folder / "config.json", file)


def tune(
    base: Base, examples: list[Tokens], held_out: list[Tokens], settings: Settings, checkpoint: Path, folder: Path
) -> Outcome:
    """Write the merged model to `folder`."""
    transformers.logging.disable_progress_bar()
    device, _ = choose_device()
    steps = settings.steps(len(examples))
    say(f"Tuning {base.name} on {device}: {len(examples):,} examples, {len(held_out):,} held out, {steps:,} steps")
    try:
        model = load(base, base.folder)
        if device != "cpu" and model.supports_gradient_checkpointing:
            model.gradient_checkpointing_enable({"use_reentrant": False})
        torch.manual_seed(settings.seed)
        lora = peft.LoraConfig(r=settings.rank, lora_alpha=2 * settings.rank, target_modules="all-linear")
        model = peft.get_peft_model(model, lora)
        state = _train(model, examples, held_out, settings, checkpoint)
        _save(model, base, folder)
        del model
        # Of the folder as it is stored, since merging rounds the weights.
        after = validate(load(base, folder), held_out)
    except torch.OutOfMemoryError:
        raise BakeoffError(
            f'the GPU has too little memory for "{base.name}". Stop what else runs on it, or name a smaller base.'
        ) from None
    versions = {library.__name__: str(library.__version__) for library in (torch, transformers, peft)}
    return Outcome(Figures(**state["before"]), after, steps, round(state["seconds"], 1), device, versions)
