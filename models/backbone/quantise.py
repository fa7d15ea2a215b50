"""The int8 form of a graph, made once by ONNX Runtime and kept in the cache."""

import logging
import shutil
import tempfile
from pathlib import Path

from models.cache import cache_folder, caching, is_intact
from models.versions import GRAPH, ModelVersion


def int8_file(version: ModelVersion) -> Path:
    return cache_folder() / f"{version.key}.int8.onnx"


def quantised(version: ModelVersion) -> Path:
    path = int8_file(version)
    if not is_intact(path):
        with caching(path) as draft:
            quantise(version.file(GRAPH), draft)
    return path


def quantise(graph: Path, path: Path) -> None:
    from onnxruntime.quantization import quantize_dynamic

    def is_not_advice(record: logging.LogRecord) -> bool:
        return "pre-processing" not in record.getMessage()  # which this graph has no use for

    logging.root.addFilter(is_not_advice)
    try:
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            quantize_dynamic(
                shutil.copyfile(graph, Path(scratch, graph.name)),  # as it writes a scratch file beside its input
                path,
                op_types_to_quantize=["MatMul"],  # depthwise convolutions are faster in fp32
                nodes_to_exclude=["stem.0"],
                per_channel=True,
                reduce_range=True,  # with 7-bit weights, CPUs without VNNI cannot saturate
            )
    finally:
        logging.root.removeFilter(is_not_advice)
