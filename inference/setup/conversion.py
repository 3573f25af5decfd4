"""Converts a SmolLM2 checkpoint from bfloat16 safetensors to a q8_0 GGUF file.

On a CPU, q8_0 evaluates prompts about a third faster than q4_K_M, and that is most of the wait.
"""

import json
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf import GGMLQuantizationType as TensorType
from gguf.utility import LocalTensor, SafetensorsLocal

_HYPERPARAMETERS = {
    "block_count": "num_hidden_layers",
    "context_length": "max_position_embeddings",
    "embedding_length": "hidden_size",
    "feed_forward_length": "intermediate_size",
    "attention.head_count": "num_attention_heads",
    "attention.head_count_kv": "num_key_value_heads",
    "vocab_size": "vocab_size",
}
"""The key in config.json for each GGUF key."""


def convert_to_gguf(model_directory: Path, output_path: Path) -> None:
    """Holds one tensor in memory at a time."""
    config = _read_json(model_directory / "config.json")
    head_size = config["hidden_size"] // config["num_attention_heads"]
    writer = gguf.GGUFWriter(output_path, "llama")
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    for gguf_key, config_key in _HYPERPARAMETERS.items():
        writer.add_uint32(f"llama.{gguf_key}", config[config_key])
    writer.add_rope_dimension_count(head_size)
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    _add_tokenizer(writer, model_directory, config)

    name_map = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    tensors = SafetensorsLocal(model_directory / "model.safetensors").tensors
    for name, tensor in tensors.items():
        tensor_type = _choose_type(tensor)
        byte_shape = gguf.quant_shape_to_byte_shape(tensor.shape, tensor_type)
        gguf_name = name_map.get_name(name, try_suffixes=[".weight"]) or name
        writer.add_tensor_info(gguf_name, byte_shape, np.dtype(np.uint8), int(np.prod(byte_shape)), tensor_type)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    for name, tensor in tensors.items():
        weights = gguf.dequantize(tensor.mmap_bytes(), TensorType[tensor.dtype]).reshape(tensor.shape)
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            # Within a head, transformers pairs row i with row i + head_size / 2; GGML pairs adjacent rows.
            row_order = np.arange(len(weights)).reshape(-1, 2, head_size // 2).transpose(0, 2, 1).ravel()
            weights = weights[row_order]
        writer.write_tensor_data(gguf.quantize(weights, _choose_type(tensor)))
    writer.close()


def _add_tokenizer(writer: gguf.GGUFWriter, model_directory: Path, config: dict[str, Any]) -> None:
    tokenizer = _read_json(model_directory / "tokenizer.json")
    token_ids: dict[str, int] = tokenizer["model"]["vocab"]
    special_tokens = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    tokens = sorted(token_ids, key=token_ids.__getitem__)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if t in special_tokens else gguf.TokenType.NORMAL for t in tokens])
    gguf.SpecialVocab(model_directory, load_merges=True, n_vocab=config["vocab_size"]).add_to_gguf(writer, quiet=True)


def _choose_type(tensor: LocalTensor) -> TensorType:
    return TensorType.Q8_0 if len(tensor.shape) > 1 else TensorType.F32


def _read_json(path: Path) -> dict[str, Any]:
    return json.loads(path.read_bytes())
