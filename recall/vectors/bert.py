"""Builds an ONNX graph with 8-bit weights from a BERT checkpoint, so that a model needs neither an export nor torch.

The graph takes one text at a time, so it has no padding and no attention mask.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper
from safetensors import safe_open

_INPUTS = ("input_ids", "token_type_ids")
_RUNTIME_DOMAIN = "com.microsoft"
_OPERATOR_SETS = (helper.make_opsetid("", 17), helper.make_opsetid(_RUNTIME_DOMAIN, 1))
_IR_VERSION = 8
_MAX_INT8 = 127
# A processor without VNNI adds pairs of products in 16 bits, which weights of the full range would overflow.
_MAX_MATRIX_WEIGHT = 63
_ROWS_PER_READ = 8192
# A checkpoint that has a head keeps the encoder under this prefix.
_ENCODER_PREFIX = "bert."


def build_graph(weights_file: Path) -> bytes:
    """Return the serialized graph of a safetensors checkpoint, whose `config.json` is in the same folder.

    Its output is each token's vector.
    """
    config = json.loads(weights_file.with_name("config.json").read_bytes())
    is_bert = config.get("model_type") == "bert" and config.get("hidden_act") == "gelu"
    if not is_bert or config.get("position_embedding_type", "absolute") != "absolute":
        raise ValueError("only a standard BERT model loads from safetensors; name an ONNX file with #FILE instead")
    with safe_open(weights_file, framework="numpy") as checkpoint:
        return _GraphBuilder(checkpoint, config).build()


def _quantize_rows(matrix: NDArray[Any], limit: int) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Return a matrix as integers up to `limit`, and the scale by which each row is multiplied to restore it."""
    floats = matrix.astype(np.float32)
    scales = np.maximum(np.abs(floats).max(axis=1), np.finfo(np.float32).eps) / limit
    return np.round(floats / scales[:, None]).astype(np.int8), scales


class _GraphBuilder:
    """Collects a graph's nodes and weights. Each `_add` method returns the name of the value that it computes."""

    def __init__(self, checkpoint: Any, config: dict[str, Any]) -> None:
        self._checkpoint = checkpoint
        self._config = config
        self._stored_names = {name.removeprefix(_ENCODER_PREFIX): name for name in checkpoint.keys()}  # noqa: SIM118
        self._nodes: list[NodeProto] = []
        self._weights: list[TensorProto] = []

    def build(self) -> bytes:
        """Return the whole graph, serialized."""
        output = self._add_embeddings()
        for layer in range(self._config["num_hidden_layers"]):
            output = self._add_layer(output, f"encoder.layer.{layer}")
        inputs = [helper.make_tensor_value_info(name, TensorProto.INT64, [1, "tokens"]) for name in _INPUTS]
        outputs = [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)]
        graph = helper.make_graph(self._nodes, "bert", inputs, outputs, self._weights)
        model = helper.make_model(graph, opset_imports=_OPERATOR_SETS, ir_version=_IR_VERSION)
        return bytes(model.SerializeToString())

    def _add_embeddings(self) -> str:
        """Add the sum of each token's word, type and position vectors."""
        words = self._add_word_vectors()
        types = self._add_node("Gather", self._add_stored("embeddings.token_type_embeddings.weight"), "token_type_ids")
        token_count = self._add_node("Shape", "input_ids", start=1)
        all_positions = self._add_stored("embeddings.position_embeddings.weight")
        positions = self._add_node("Slice", all_positions, self._add_constant(np.array([0], np.int64)), token_count)
        return self._add_normalized_sum(words, self._add_node("Add", types, positions), "embeddings")

    def _add_word_vectors(self) -> str:
        """Add the lookup of each token's word vector. The table is read in parts, since it can be most of a model."""
        table = self._checkpoint.get_slice(self._stored_names["embeddings.word_embeddings.weight"])
        row_count = table.get_shape()[0]
        integer_parts = []
        scale_parts = []
        for start in range(0, row_count, _ROWS_PER_READ):
            integers, scales = _quantize_rows(table[start : min(start + _ROWS_PER_READ, row_count)], _MAX_INT8)
            integer_parts.append(integers)
            scale_parts.append(scales[:, None])
        token_integers = self._add_node("Gather", self._add_constant(np.concatenate(integer_parts)), "input_ids")
        token_scales = self._add_node("Gather", self._add_constant(np.concatenate(scale_parts)), "input_ids")
        return self._add_node("Mul", self._add_node("Cast", token_integers, to=TensorProto.FLOAT), token_scales)

    def _add_layer(self, hidden: str, layer: str) -> str:
        """Add one encoder layer: self-attention, and then the feed-forward block."""
        projections = [self._add_dense(hidden, f"{layer}.attention.self.{part}") for part in ("query", "key", "value")]
        heads = self._config["num_attention_heads"]
        attention = self._add_node("MultiHeadAttention", *projections, domain=_RUNTIME_DOMAIN, num_heads=heads)
        attention = self._add_dense(attention, f"{layer}.attention.output.dense")
        hidden = self._add_normalized_sum(attention, hidden, f"{layer}.attention.output")
        expanded = self._add_dense(hidden, f"{layer}.intermediate.dense")
        activated = self._add_node("Gelu", expanded, domain=_RUNTIME_DOMAIN)
        return self._add_normalized_sum(self._add_dense(activated, f"{layer}.output.dense"), hidden, f"{layer}.output")

    def _add_dense(self, value: str, name: str) -> str:
        """Add a linear layer that multiplies in integers."""
        integers, scales = _quantize_rows(self._read(f"{name}.weight"), _MAX_MATRIX_WEIGHT)
        no_zero_point = ""
        weights = [self._add_constant(integers.T), self._add_constant(scales), no_zero_point]
        bias = self._add_stored(f"{name}.bias")
        return self._add_node("DynamicQuantizeMatMul", value, *weights, bias, domain=_RUNTIME_DOMAIN)

    def _add_normalized_sum(self, value: str, residual: str, name: str) -> str:
        """Add a residual connection and its layer normalization."""
        total = self._add_node("Add", value, residual)
        scale = self._add_stored(f"{name}.LayerNorm.weight")
        bias = self._add_stored(f"{name}.LayerNorm.bias")
        return self._add_node("LayerNormalization", total, scale, bias, epsilon=self._config["layer_norm_eps"])

    def _add_node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        """Add one operator."""
        output = f"value{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def _add_stored(self, name: str) -> str:
        """Add one of the checkpoint's tensors as it is."""
        return self._add_constant(self._read(name))

    def _add_constant(self, array: NDArray[Any]) -> str:
        """Add an array to the graph's weights."""
        name = f"weight{len(self._weights)}"
        self._weights.append(numpy_helper.from_array(array, name))
        return name

    def _read(self, name: str) -> NDArray[np.float32]:
        """Return one of the checkpoint's tensors."""
        return np.asarray(self._checkpoint.get_tensor(self._stored_names[name]), np.float32)
