"""Models that run on this machine. None is loaded, or even imported, before its first use."""

import threading
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from django.conf import settings

DEFAULT = "Xenova/all-MiniLM-L6-v2"
_loading = threading.Lock()


class Unavailable(Exception):
    """A model cannot be used now. The message is for people."""

    def __init__(self, message: str, *, transient: bool = False) -> None:
        super().__init__(message)
        self.transient = transient


def _options(name: str) -> dict[str, Any]:
    folder = settings.KNOWLEDGE_MODEL_FOLDERS.get(name)
    where = {"specific_model_path": folder} if folder else {}
    return {"cache_dir": str(settings.KNOWLEDGE_MODEL_CACHE), "threads": settings.KNOWLEDGE_THREADS, **where}


def _file(name: str) -> str:
    folder = settings.KNOWLEDGE_MODEL_FOLDERS.get(name)
    if folder and Path(folder, "model.onnx").exists():
        return "model.onnx"
    return "onnx/model_quantized.onnx" if name == DEFAULT else "onnx/model.onnx"


@cache
def _load(name: str, reranks: bool) -> Any:
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType
    from fastembed.rerank.cross_encoder import TextCrossEncoder

    kind: Any = TextCrossEncoder if reranks else TextEmbedding
    if name.lower() not in {each["model"].lower() for each in kind.list_supported_models()}:
        # The size is only descriptive: vectors are as long as the model makes them.
        pooling = {} if reranks else {"pooling": PoolingType.MEAN, "normalization": True, "dim": 384}
        kind.add_custom_model(name, sources=ModelSource(hf=name), model_file=_file(name), **pooling)
    model = kind(name, **_options(name))
    if name == DEFAULT:
        model.model.tokenizer.enable_truncation(256)
        model.model.tokenizer.enable_padding()  # to the longest text, and not to the fixed length in its file
    return model


def _model(name: str, *, reranks: bool = False) -> Any:
    try:
        with _loading:
            return _load(name, reranks)
    except Exception as error:  # the hub, the tokenizer and the runtime each have errors of their own
        raise Unavailable(f"The model {name} could not be downloaded or loaded: {error}") from error


def embed(name: str, texts: Sequence[str], *, queries: bool = False) -> list[Any]:
    model = _model(name)
    # One at a time wastes nothing on padding, and keeps a quantised model's vectors independent of their batch.
    return list((model.query_embed if queries else model.passage_embed)(texts, batch_size=1))


def rerank(name: str, query: str, texts: Sequence[str]) -> list[float]:
    return list(_model(name, reranks=True).rerank(query, texts, batch_size=4))
