"""What each peer's script shares. They run in the peer's own environment, with a task file and a result file."""

import json
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

from fastembed import TextEmbedding
from fastembed.common.model_description import ModelSource, PoolingType

MODEL, SIZE = "Xenova/all-MiniLM-L6-v2", 384


def offer_the_model() -> None:
    TextEmbedding.add_custom_model(
        MODEL, PoolingType.MEAN, True, ModelSource(hf=MODEL), SIZE, "onnx/model_quantized.onnx"
    )


def run(write: Callable[[str, str], object], settle: Callable[[], object], search: Callable[[str], list[str]]) -> None:
    task, writes, searches, found = json.loads(Path(sys.argv[1]).read_bytes()), [], [], {}
    for label, text in task["turns"].items():
        start = time.perf_counter()
        write(label, text)
        writes.append(time.perf_counter() - start)
    settle()
    for question in task["questions"]:
        start = time.perf_counter()
        found[question] = search(question)
        searches.append(time.perf_counter() - start)
    times = {"write": 1000 * statistics.median(writes), "search": 1000 * statistics.median(searches)}
    Path(sys.argv[2]).write_text(json.dumps({**times, "found": found}))
