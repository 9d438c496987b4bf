"""Convert a SmolLM2 or SmolLM3 checkpoint (safetensors) to GGUF, without torch."""

import json
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Quantisation
from gguf.utility import SafetensorsLocal
from numpy.typing import NDArray

from wayfolk.core.errors import InputError
from wayfolk.core.progress import Progress


class _Family(NamedTuple):
    steps: list[str]
    """Those of its pre-tokenizer."""
    pre_tokenizer: str
    """What llama.cpp calls them."""


_FAMILIES = {
    "llama": _Family(["Digits", "ByteLevel"], "smollm"),
    "smollm3": _Family(["Split", "ByteLevel"], "smaug-bpe"),
}
"""By `model_type`, which is also the architecture's name in GGUF."""


def check_convertible(checkpoint: Path, name: str) -> None:
    """Refuse, from its small files alone, a model that would convert into nonsense."""
    config, tokenizer = (_read_json(checkpoint / file) for file in ("config.json", "tokenizer.json"))
    steps = [step.get("type") for step in (tokenizer.get("pre_tokenizer") or {}).get("pretokenizers", ())]
    family = _FAMILIES.get(config.get("model_type"))
    has_plain_rope = "rope_theta" in config and not config.get("rope_scaling")
    if not (family and steps == family.steps and has_plain_rope and _chat_template(checkpoint, config)):
        raise InputError(
            f"{name} has no GGUF file, and Wayfolk converts only chat models that are built like SmolLM2 or "
            f"SmolLM3. Give a repository that has one, often named {name}-GGUF, or serve it and give "
            "--base-url."
        )


def convert_checkpoint(checkpoint: Path, out: Path, *, quantisation: str, progress: Progress) -> None:
    """Write the model in the folder `checkpoint` as one GGUF file."""
    config = _read_json(checkpoint / "config.json")
    writer = gguf.GGUFWriter(out, config["model_type"])
    _add_architecture(writer, config)
    _add_tokenizer(writer, checkpoint, config)
    _add_weights(writer, checkpoint, config, Quantisation[quantisation], progress)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _chat_template(checkpoint: Path, config: dict[str, Any]) -> str:
    if config["model_type"] == "smollm3":
        return (resources.files(__package__) / "smollm3.jinja").read_text("utf-8")
    return _read_json(checkpoint / "tokenizer_config.json").get("chat_template", "")


def _read_json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


def _add_architecture(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_vocab_size(config["vocab_size"])


def _add_tokenizer(writer: gguf.GGUFWriter, checkpoint: Path, config: dict[str, Any]) -> None:
    tokenizer = _read_json(checkpoint / "tokenizer.json")
    added = {token["content"]: token for token in tokenizer["added_tokens"]}
    vocabulary = tokenizer["model"]["vocab"] | {text: token["id"] for text, token in added.items()}
    tokens = sorted(vocabulary, key=vocabulary.get)
    types = {
        text: gguf.TokenType.CONTROL if token["special"] else gguf.TokenType.USER_DEFINED
        for text, token in added.items()
    }
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(_FAMILIES[config["model_type"]].pre_tokenizer)
    writer.add_token_list(tokens)
    writer.add_token_types([types.get(token, gguf.TokenType.NORMAL) for token in tokens])
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(_chat_template(checkpoint, config))


def _add_weights(
    writer: gguf.GGUFWriter,
    checkpoint: Path,
    config: dict[str, Any],
    quantisation: Quantisation,
    progress: Progress,
) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    shards = sorted(checkpoint.glob("model*.safetensors"))
    tensors = {name: tensor for shard in shards for name, tensor in SafetensorsLocal(shard).tensors.items()}
    for done, (source_name, tensor) in enumerate(tensors.items(), start=1):
        name = str(names.get_name(source_name, try_suffixes=(".weight",)))
        weights = gguf.dequantize(tensor.mmap_bytes(), Quantisation[tensor.dtype]).reshape(tensor.shape)
        if "attn_q" in name:
            weights = _interleave_halves(weights, heads=config["num_attention_heads"])
        elif "attn_k" in name:
            weights = _interleave_halves(weights, heads=config["num_key_value_heads"])

        if weights.ndim == 1:
            stored_as = Quantisation.F32
        elif name.startswith("token_embd"):  # These are also the output layer, where ratings are read.
            stored_as = Quantisation.Q8_0
        else:
            stored_as = quantisation
        writer.add_tensor(name, gguf.quantize(np.asarray(weights), stored_as), raw_dtype=stored_as)
        progress("Converting the model", done, len(tensors))


def _interleave_halves(weights: NDArray[Any], *, heads: int) -> NDArray[Any]:
    """llama.cpp rotates neighbouring pairs of a head's dimensions; the checkpoint pairs its two halves."""
    rows, columns = weights.shape
    return weights.reshape(heads, 2, rows // heads // 2, columns).swapaxes(1, 2).reshape(rows, columns)
