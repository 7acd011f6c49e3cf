"""The embedding model: all-MiniLM-L6-v2, which gives similar vectors for English texts of similar meaning."""

import functools
import importlib.util
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fastcrawl._settings.extras import import_extra
from fastcrawl._settings.options import cores
from fastcrawl.errors import FastcrawlError, UsageError

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
DIMENSIONS = 384
MAX_TOKENS = 128
_MAX_CHARS = 900
_BATCH_TEXTS = 8
_WEIGHTS, _TOKENIZER = "onnx/model_quantized.onnx", "tokenizer.json"
_PACKAGES = ("huggingface_hub", "onnxruntime", "tokenizers")


class Model:
    def __init__(self) -> None:
        runtime, tokenizers = import_extra("onnxruntime"), import_extra("tokenizers")
        tokenizer = tokenizers.Tokenizer.from_file(str(_file(_TOKENIZER)))
        tokenizer.truncation, tokenizer.padding = tokenizers.Truncation(MAX_TOKENS), tokenizers.Padding()
        self._tokenizer = tokenizer.compile()
        runtime.disable_telemetry_events()
        options = runtime.SessionOptions()
        options.intra_op_num_threads = cores()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = runtime.InferenceSession(_file(_WEIGHTS), options, providers=["CPUExecutionProvider"])

    def embed(self, texts: Sequence[str]) -> Any:
        """Gives a NumPy array with a vector of length 1 for the start of each text."""
        import numpy

        vectors = numpy.zeros((len(texts), DIMENSIONS), numpy.float32)
        # Each batch is padded to its longest text.
        order = sorted(range(len(texts)), key=lambda number: len(texts[number]))
        for start in range(0, len(order), _BATCH_TEXTS):
            batch = order[start : start + _BATCH_TEXTS]
            encoded = self._tokenizer.encode_batch([texts[number][:_MAX_CHARS] for number in batch])
            ids = numpy.array([each.ids for each in encoded], numpy.int64)
            mask = numpy.array([each.attention_mask for each in encoded], numpy.int64)
            inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": numpy.zeros_like(ids)}
            sums = (self._session.run(None, inputs)[0] * mask[..., None]).sum(axis=1)
            vectors[batch] = sums / numpy.linalg.norm(sums, axis=1, keepdims=True)
        return vectors


load = functools.cache(Model)


def revision() -> str:
    """Names the version of the model, and downloads it if need be."""
    if not all(map(importlib.util.find_spec, _PACKAGES)):
        raise UsageError(f"embeddings need three packages: pip install {' '.join(_PACKAGES)}")
    return _file(_WEIGHTS).parents[1].name


def _file(name: str) -> Path:
    """The path of one of the model's files. Only one that is not in the hub's cache causes a request."""
    hub = import_extra("huggingface_hub")
    if isinstance(cached := hub.try_to_load_from_cache(REPOSITORY, name), str):
        return Path(cached)
    try:
        return Path(hub.hf_hub_download(REPOSITORY, name))
    except Exception as error:
        cause = str(error).partition("\n")[0]
        raise FastcrawlError(f"cannot download {REPOSITORY} from Hugging Face: {cause}") from error
