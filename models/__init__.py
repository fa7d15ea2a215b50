"""Turns a photo into a ranking of products, with ONNX Runtime and numpy. It never imports torch, and knows no store.

recogniser       `Recogniser` and its `Prediction`: start here
ranking          from the appearances' probabilities and recent sales to a ranking and tiles
images           decoding, checking and resizing photos
backbone         `Backbone`, which runs the network and gives an `Embedding`
convnext         the network's ONNX graph, which `graph_builder` helps to write
siglip/          the second network, which compares pictures with products' names
classifier/      from an embedding to each product's probability
heads/           mixed platters, ingredients, and hash codes for photo search
versions         `ModelVersion`: a model's folder, and its export as a zip file
pretrained       the version that every store starts with
training_record  what a trained version's manifest says of its training; `MetricCounter`
cache, files     cached files with checksums; atomic writes
errors           `PhotoError` and `ModelError`
"""

import os

# ONNX Runtime would report its use to its makers. It reads this once, as it loads.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

# A mirror passes on the address of Hugging Face's own Xet server, which those who need a mirror cannot reach.
# huggingface_hub also reads this once, as it loads.
if os.environ.get("HF_ENDPOINT"):
    os.environ["HF_HUB_DISABLE_XET"] = "1"
