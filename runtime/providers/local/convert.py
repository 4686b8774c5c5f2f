"""SmolLM2's safetensors to an 8-bit GGUF file, with numpy alone."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from runtime.system.files import atomic_write

Weights = NDArray[np.float32]


def convert(sources: Mapping[str, Path], target: Path) -> None:
    """Write `target` whole or not at all. `sources` are the repository's files, by name."""
    config, tokenizer, tokenizer_config = (
        json.loads(sources[name].read_bytes())
        for name in ("config.json", "tokenizer.json", "tokenizer_config.json")
    )
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_suffix(".incomplete")
    with atomic_write(target, mode=0o666, draft=partial):
        writer = gguf.GGUFWriter(partial, "llama")
        _describe(writer, config)
        _add_vocabulary(writer, config, tokenizer)
        writer.add_chat_template(tokenizer_config["chat_template"])
        _add_tensors(writer, config, sources["model.safetensors"])
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()


def _describe(writer: gguf.GGUFWriter, config: Mapping[str, Any]) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(float(config["rope_theta"]))
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])


def _add_vocabulary(
    writer: gguf.GGUFWriter, config: Mapping[str, Any], tokenizer: Mapping[str, Any]
) -> None:
    ids, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    control = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    tokens = sorted(ids, key=ids.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in control else gguf.TokenType.NORMAL for token in tokens]
    )
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)  # the template opens with it


def _add_tensors(writer: gguf.GGUFWriter, config: Mapping[str, Any], source: Path) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head_size = config["hidden_size"] // config["num_attention_heads"]
    eight_bit = gguf.GGMLQuantizationType.Q8_0
    for original, weights in _read_safetensors(source):
        name = names.get_name(original, try_suffixes=(".weight",))
        if name is None:
            raise ValueError(f"{source} holds an unknown tensor, {original}")
        if original.endswith(("q_proj.weight", "k_proj.weight")):
            weights = _interleave_halves(weights, head_size)
        if weights.ndim == 1:
            writer.add_tensor(name, weights)
        else:
            writer.add_tensor(name, gguf.quantize(weights, eight_bit), raw_dtype=eight_bit)


def _interleave_halves(weights: Weights, head_size: int) -> Weights:
    """The source rotates row i of a head with row i + half; llama.cpp rotates neighbours."""
    within_head = np.arange(head_size).reshape(2, -1).T.ravel()
    heads = weights.reshape(-1, head_size, weights.shape[1])
    return heads[:, within_head].reshape(weights.shape)


def _read_safetensors(source: Path) -> Iterator[tuple[str, Weights]]:
    with source.open("rb") as file:
        header_size = int.from_bytes(file.read(8), "little")
        header = json.loads(file.read(header_size))
        header.pop("__metadata__", None)
        for name, tensor in header.items():
            if tensor["dtype"] != "BF16":
                raise ValueError(f"{source}: {name} is {tensor['dtype']}, not BF16")
            start, end = tensor["data_offsets"]
            file.seek(8 + header_size + start)
            # A bfloat16 is the upper half of a float32.
            widened = np.frombuffer(file.read(end - start), "<u2").astype(np.uint32) << 16
            yield name, widened.view(np.float32).reshape(tensor["shape"])
