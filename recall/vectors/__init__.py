"""Search by meaning: the embedding model, Qdrant, and the background thread that keeps Qdrant in step with SQL."""

import os

# ONNX Runtime reports its use to its maker unless this is set before it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
