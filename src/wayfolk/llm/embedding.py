"""Sentence embeddings from all-MiniLM-L6-v2, which is downloaded on first use."""

import os
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from wayfolk.core.arrays import Floats
from wayfolk.core.errors import ModelError
from wayfolk.core.files import cache_folder
from wayfolk.core.progress import Progress, quiet
from wayfolk.llm.embedded.hub import DownloadError
from wayfolk.llm.embedded.weights import Weights, loading

_WEIGHTS = Weights(
    "Xenova/all-MiniLM-L6-v2",
    "751bff37182d3f1213fa05d7196b954e230abad9",
    "F32",
    90,
    ("tokenizer.json", "onnx/model.onnx"),
)
_TEXTS_KEPT = 20_000


class Embedder:
    """Each text is embedded alone and on one thread, so that its vector never depends on its company."""

    def __init__(self, progress: Progress = quiet) -> None:
        self._progress = progress
        self.embed = lru_cache(_TEXTS_KEPT)(self._embed)

    def _embed(self, text: str) -> Floats:
        tokenizer, session = self._parts
        ids = np.array([tokenizer.encode(text).ids], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        return session.run(None, inputs)[0][0].mean(axis=0)

    @cached_property
    def _parts(self) -> tuple[Any, Any]:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read when the library is first imported.
        import onnxruntime
        from tokenizers import Tokenizer

        onnxruntime.disable_telemetry_events()
        try:
            vocabulary, network = _WEIGHTS.fetch_files(self._progress)
        except DownloadError as error:
            raise ModelError(
                f"{error.cause}\nIt gives memories and places their meaning. Without a network, copy "
                f"{_WEIGHTS.name} into {cache_folder('models')}, or use --mind rules with no panel."
            ) from error
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        with loading(vocabulary.parent):
            tokenizer = Tokenizer.from_file(str(vocabulary))
            tokenizer.no_padding()
            return tokenizer, onnxruntime.InferenceSession(
                network, options, providers=["CPUExecutionProvider"]
            )
