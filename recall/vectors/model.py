"""A local ONNX embedding model. Importing this takes a second."""

import re
import secrets
from contextlib import suppress
from pathlib import Path

import numpy as np
from fastembed import TextEmbedding
from fastembed.common.model_description import ModelSource, PoolingType
from huggingface_hub import snapshot_download
from huggingface_hub.utils.tqdm import disable_progress_bars

DEFAULT_FILE = "onnx/model_quantized.onnx"
_PREFIXED = re.compile(r"\be5-")


class Model:
    """`name` is one of fastembed's own, or a hub repository or a folder, with `#FILE` if the weights are elsewhere."""

    def __init__(self, name: str) -> None:
        self._model = _load(name)
        self._prefixed = _PREFIXED.search(name) is not None
        self.size = len(self.of_query("size")) // 2

    def of_query(self, text: str) -> bytes:
        return self._embed("query: ", text)

    def of_passage(self, text: str) -> bytes:
        return self._embed("passage: ", text)

    def _embed(self, prefix: str, text: str) -> bytes:
        """One text at a time: a quantized model's output would otherwise depend on the rest of its batch."""
        [vector] = self._model.embed([prefix * self._prefixed + text])
        return bytes((vector / (np.linalg.norm(vector) or 1)).astype("<f2").tobytes())


def _load(name: str) -> TextEmbedding:
    if name in {model["model"] for model in TextEmbedding.list_supported_models()}:
        return TextEmbedding(name, threads=1)
    place, _, file = name.partition("#")
    file = file or DEFAULT_FILE
    folder = Path(place) if Path(place).is_absolute() else download(place, file)
    # fastembed loads only what is in its registry, which takes a name once. It never uses `dim`.
    alias = f"quadrangle/{secrets.token_hex(8)}"
    TextEmbedding.add_custom_model(alias, PoolingType.MEAN, True, ModelSource(hf=alias), dim=0, model_file=file)
    return TextEmbedding(alias, threads=1, specific_model_path=str(folder))


def download(repository: str, file: str) -> Path:
    """The hub is contacted only if its cache lacks the model."""
    files = [file, "config.json", "special_tokens_map.json", "tokenizer.json", "tokenizer_config.json"]
    disable_progress_bars()
    with suppress(OSError):
        cached = Path(snapshot_download(repository, allow_patterns=files, local_files_only=True))
        if all((cached / name).exists() for name in (file, *files[-2:])):
            return cached
    return Path(snapshot_download(repository, allow_patterns=files))
