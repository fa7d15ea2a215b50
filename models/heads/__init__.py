"""What the heads make of the backbone's grid, in ONNX Runtime. No head changes a price."""
