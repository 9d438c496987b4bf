"""A model with LoRA adapters on every linear layer, and the steps that train them."""

import math
import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from wayfolk.core.errors import InputError, ModelError, needs_extra
from wayfolk.core.files import replacing
from wayfolk.core.progress import Progress
from wayfolk.llm.embedded.convert import convert_checkpoint
from wayfolk.llm.embedded.weights import CONFIG_FILES
from wayfolk.training.steps import Step, Tokens

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # Read when the library is first imported.
with needs_extra("train", "Training"):
    import peft
    import safetensors.torch
    import torch
    import transformers

_RANK = 16  # The most that vLLM takes by default.
_WARM_UP, _COOL_DOWN = 0.03, 0.35
_PADDED_TOKENS = {"cpu": 1000}


def rate_at(peak: float, step: int, steps: int) -> float:
    """Rise briefly, hold, and fall to nothing over the last third."""
    return peak * min((step + 1) / (1 + _WARM_UP * steps), 1, (steps - step) / (_COOL_DOWN * steps))


class LoraModel:
    def __init__(self, checkpoint: Path, *, threads: int, seed: int) -> None:
        torch.set_num_threads(threads)
        torch.manual_seed(seed)
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self._checkpoint = checkpoint
        self.device = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
        is_half = self.device.type == "cuda" and torch.cuda.is_bf16_supported()
        features = torch.cpu.get_capabilities() if self.device.type == "cpu" else {}
        self.is_mixed = bool(features.get("avx512_bf16") or features.get("amx_bf16"))
        """Whether products are worked out in 16 bits, which such a processor does in about half the time."""
        try:
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(checkpoint, trust_remote_code=False)
            base = transformers.AutoModelForCausalLM.from_pretrained(
                checkpoint,
                dtype=torch.bfloat16 if is_half else torch.float32,
                use_safetensors=True,
                trust_remote_code=False,
            )
        except Exception as error:  # The libraries raise errors of many kinds.
            cause = str(error).strip().partition("\n")[0]
            raise ModelError(
                f"{checkpoint} could not be loaded ({cause}). Fetch it again, or give another --model."
            ) from error
        if not self.tokenizer.chat_template:
            raise InputError(
                f"{checkpoint} is not a chat model. Give --model one that is, often named -Instruct."
            )
        self.context_tokens: int = base.config.max_position_embeddings
        adapters = peft.LoraConfig(
            r=_RANK, lora_alpha=2 * _RANK, target_modules="all-linear", task_type="CAUSAL_LM"
        )
        self.model = peft.get_peft_model(base, adapters).to(self.device)
        self._trained = [weights for weights in self.model.parameters() if weights.requires_grad]
        self._optimiser = torch.optim.AdamW(self._trained, betas=(0.9, 0.95), weight_decay=0)

    def learn(self, step: Step, rate: float) -> float:
        """Return the loss before the step."""
        self._optimiser.zero_grad()
        loss = self.loss(step)
        if not math.isfinite(loss):
            raise ModelError("The loss is no longer a number. Start afresh, with a lower --learning-rate.")
        torch.nn.utils.clip_grad_norm_(self._trained, 1.0)
        self._optimiser.param_groups[0]["lr"] = rate
        self._optimiser.step()
        return loss

    def test(self, steps: Sequence[Step]) -> float | None:
        with torch.no_grad():
            return sum(map(self.loss, steps)) / len(steps) if steps else None

    def loss(self, step: Step) -> float:
        """Return the mean loss of the tokens to be learnt, and add up its gradient.

        The shared start is read once. Each example sends its gradient back as far as that start's keys and
        values, and their sum goes on from there: the result is exact, for a fraction of the work.
        """
        states = self._read(step.shared) if len(step.shared) else []
        leaves = [state.detach().requires_grad_() for state in states]
        total, count = 0.0, float(sum(rest.weights.sum() for rest in step.rests))
        for ids, weights in self._batches(step.rests):
            past = transformers.DynamicCache()
            for layer, pair in enumerate(zip(leaves[::2], leaves[1::2], strict=True)):
                past.update(*(leaf.expand(len(ids), -1, -1, -1) for leaf in pair), layer)
            wanted = weights.any(dim=0).nonzero()[:, 0]
            logits = self._logits(ids[:, :-1], past, wanted - 1)
            losses = torch.nn.functional.cross_entropy(
                logits.float().flatten(0, 1), ids[:, wanted].flatten(), reduction="none"
            )
            loss = losses @ weights[:, wanted].flatten() / count
            if torch.is_grad_enabled():
                loss.backward()
            total += loss.item()
        if torch.is_grad_enabled() and states:
            torch.autograd.backward(states, [leaf.grad for leaf in leaves])
        return total

    def save(self, path: Path, losses: Sequence[float]) -> None:
        """Keep all that it takes to carry on, with the loss at each step so far."""
        tensors = {"losses": torch.tensor(losses, dtype=torch.float64)}
        for number, weights in enumerate(self._trained):
            parts = {"weights": weights.detach(), **self._optimiser.state[weights]}
            tensors |= {f"{number}.{name}": part for name, part in parts.items()}
        with replacing(path) as scratch:
            scratch.write_bytes(safetensors.torch.save(tensors))

    def restore(self, path: Path) -> list[float]:
        try:
            tensors = safetensors.torch.load(path.read_bytes())
            state = {
                number: {name: tensors[f"{number}.{name}"] for name in ("step", "exp_avg", "exp_avg_sq")}
                for number in range(len(self._trained))
            }
            for number, weights in enumerate(self._trained):
                weights.data.copy_(tensors[f"{number}.weights"])
        except (safetensors.SafetensorError, KeyError, RuntimeError) as error:
            raise InputError(f"{path} is damaged. Delete it, and the training starts afresh.") from error
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": state})
        return tensors["losses"].tolist()

    def write_adapter(self, folder: Path, base_name: str) -> None:
        self.model.peft_config["default"].base_model_name_or_path = base_name
        with replacing(folder) as scratch:
            self.model.save_pretrained(scratch, save_embedding_layers=False)
            (scratch / "README.md").unlink(missing_ok=True)  # An empty form.

    def write_gguf(self, path: Path, progress: Progress) -> None:
        """Merge the adapters into the weights, after which nothing more can be learnt."""
        merged = self.model.merge_and_unload()
        with replacing(path) as scratch:
            (folder := scratch.with_suffix(".merged")).mkdir()
            try:
                for file in CONFIG_FILES:
                    shutil.copyfile(self._checkpoint / file, folder / file)
                weights = {name: it.detach().float().cpu() for name, it in merged.named_parameters()}
                safetensors.torch.save_file(weights, folder / "model.safetensors")
                convert_checkpoint(folder, scratch, quantisation="Q8_0", progress=progress)
            finally:
                shutil.rmtree(folder)

    def _logits(self, ids: Any, past: Any, wanted: Any) -> Any:
        with torch.autocast("cpu", torch.bfloat16, enabled=self.is_mixed):
            return self.model(input_ids=ids, cache=past, logits_to_keep=wanted).logits

    def _read(self, ids: Any) -> list[Any]:
        past = transformers.DynamicCache()
        self._logits(torch.tensor(ids, device=self.device)[None], past, 1)
        return [state for layer in past.layers for state in (layer.keys, layer.values)]

    def _batches(self, examples: Sequence[Tokens]) -> Iterator[tuple[Any, Any]]:
        """Yield tokens and weights, padded at the end, where causal attention never looks."""
        left = sorted(examples, key=lambda example: -len(example.ids))
        while left:
            longest = len(left[0].ids)
            most = max(_PADDED_TOKENS.get(self.device.type, 4000) // longest, 1)
            alike = [example for example in left[:most] if len(example.ids) > 0.8 * longest]
            left = left[len(alike) :]
            ids, weights = (
                torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, rows)), batch_first=True)
                for rows in zip(*alike, strict=True)
            )
            yield ids.to(self.device), weights.float().to(self.device)
