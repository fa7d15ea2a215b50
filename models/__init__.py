"""Photo in, ranking out, on ONNX Runtime and numpy."""

import os

# ONNX Runtime would report its use to its makers. It reads this once, as it loads.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

# A mirror passes on the address of Hugging Face's own Xet server, which those who need a mirror cannot reach.
# huggingface_hub also reads this once, as it loads.
if os.environ.get("HF_ENDPOINT"):
    os.environ["HF_HUB_DISABLE_XET"] = "1"
