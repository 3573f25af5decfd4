"""LlamaIndex's standard pipeline with its defaults, run by its own Python: one JSON line in, one out."""

import json
import re
import sys
import time
from functools import cache
from pathlib import Path

from fastembed import TextEmbedding
from fastembed.common.model_description import ModelSource, PoolingType
from llama_index.core import Settings, SimpleDirectoryReader, VectorStoreIndex
from llama_index.embeddings.fastembed import FastEmbedEmbedding
from llama_index.llms.ollama import Ollama

_EMBEDDER = "Xenova/all-MiniLM-L6-v2"
_ABSTENTION = re.compile(r"\b(?:not|no)\b.{0,60}\b(?:mention|provid|specif|stat|contain|information)", re.I)
"""The pipeline has no status, so a reply in these words counts as `no_evidence`."""


@cache
def build_index(source: str) -> VectorStoreIndex:
    reader = SimpleDirectoryReader(source) if Path(source).is_dir() else SimpleDirectoryReader(input_files=[source])
    return VectorStoreIndex.from_documents(reader.load_data())


def main() -> None:
    host, model = sys.argv[1:]
    TextEmbedding.add_custom_model(_EMBEDDER, PoolingType.MEAN, True, ModelSource(hf=_EMBEDDER), 384)
    Settings.embed_model = FastEmbedEmbedding(_EMBEDDER)
    options = {"num_predict": 120}
    Settings.llm = Ollama(model, host, 0, 4096, request_timeout=600, thinking=False, additional_kwargs=options)
    for request in map(json.loads, sys.stdin):
        engine, start_time = build_index(request["source"]).as_query_engine(), time.perf_counter()
        text = str(engine.query(request["question"]))
        status = "no_evidence" if _ABSTENTION.search(text.partition(". ")[0]) else "complete"
        print(json.dumps({"status": status, "text": text, "seconds": time.perf_counter() - start_time}), flush=True)


if __name__ == "__main__":
    main()
