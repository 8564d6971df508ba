"""Ollama, and any server that speaks OpenAI's embeddings API."""

import urllib.error
import urllib.request
from collections.abc import Sequence
from contextlib import suppress
from http.client import HTTPException
from itertools import islice
from urllib.parse import SplitResult, urlsplit

import msgspec
import numpy as np

from runar_core.errors import RunarError
from runar_core.home import Home
from runar_core.search.models.model import Asked, Chunk, Floats, Rarities, unit

_DEFAULTS = {
    "ollama": ("http://127.0.0.1:11434", "/api/embed", "nomic-embed-text"),
    "openai": ("https://api.openai.com/v1", "/embeddings", "text-embedding-3-small"),
}
_CHUNK_CHARACTERS = 1_000
_OVERLAP_CHARACTERS = 100
_TEXTS_A_REQUEST = 32
_QUERY_TIMEOUT_S = 10
_BATCH_TIMEOUT_S = 120
# Models differ in how similar unrelated texts look. A query's median similarity to these is taken as nothing.
_UNRELATED = (
    "The heron stood still at the edge of the marsh.",
    "Fold the egg whites gently into the batter.",
    "The quartet tuned before the second movement.",
    "Her aunt knitted a scarf of green wool.",
    "Glaciers carved the valley long ago.",
)


class _Item(msgspec.Struct):
    embedding: list[float]
    index: int = 0


class _Reply(msgspec.Struct):
    embeddings: list[list[float]] = []
    """Ollama's."""
    data: list[_Item] = []
    """OpenAI's."""


def _address(url: str) -> SplitResult:
    with suppress(ValueError):
        address = urlsplit(url)
        if address.scheme in ("http", "https") and address.hostname and address.port != 0 and "@" not in address.netloc:
            return address
    raise RunarError("RUNAR_EMBEDDINGS_URL must be an http or https URL with no login in it; correct it.")


class HostedModel:
    def __init__(self, home: Home, provider: str) -> None:
        base, path, model = _DEFAULTS[provider]
        self._url = home.setting("RUNAR_EMBEDDINGS_URL", base).rstrip("/").removesuffix(path) + path
        self._model = home.setting("RUNAR_EMBEDDINGS_MODEL", model)
        # OpenAI's own key goes to OpenAI alone.
        own_key = home.setting("OPENAI_API_KEY") if provider == "openai" and self._url == base + path else ""
        self._key = home.setting("RUNAR_EMBEDDINGS_KEY", own_key)
        if not (self._key.isascii() and self._key.isprintable()):
            raise RunarError("RUNAR_EMBEDDINGS_KEY must be one line of plain characters; correct it.")
        address = _address(self._url)
        self._host = address.netloc
        self.leaves_machine = address.hostname not in ("localhost", "127.0.0.1", "::1")
        proxies = urllib.request.ProxyHandler(None if self.leaves_machine else {})
        self._opener = urllib.request.build_opener(proxies)
        self.dimensions = 0
        self._unrelated = self._embed(_UNRELATED, _QUERY_TIMEOUT_S)
        self.dimensions = int(self._unrelated.shape[1])
        self.name = f"{provider}:{self._model}:{self.dimensions}"

    def embed_notes(self, notes: Sequence[tuple[str, str]]) -> list[list[Chunk]]:
        step = _CHUNK_CHARACTERS - _OVERLAP_CHARACTERS
        starts = [range(0, max(1, len(content) - _OVERLAP_CHARACTERS), step) for _, content in notes]
        texts = (
            f"{title}\n{content[start : start + _CHUNK_CHARACTERS]}"
            for (title, content), of_note in zip(notes, starts, strict=True)
            for start in of_note
        )
        batches = iter(lambda: list(islice(texts, _TEXTS_A_REQUEST)), [])
        vectors = (vector for batch in batches for vector in self._embed(batch, _BATCH_TIMEOUT_S))
        return [[Chunk(start, next(vectors)) for start in of_note] for of_note in starts]

    def embed_query(self, query: str, rarities: Rarities) -> Asked:
        [vector] = self._embed([query[:_CHUNK_CHARACTERS]], _QUERY_TIMEOUT_S)
        return Asked(vector, float(np.clip(np.median(self._unrelated @ vector), 0, 0.9)))

    def _embed(self, texts: Sequence[str], timeout_s: float) -> Floats:
        body = msgspec.json.encode({"model": self._model, "input": texts})
        request = urllib.request.Request(self._url, body, {"Content-Type": "application/json"})
        if self._key:
            request.add_unredirected_header("Authorization", f"Bearer {self._key}")
        try:
            with self._opener.open(request, timeout=timeout_s) as response:
                reply = msgspec.json.decode(response.read(), type=_Reply)
            rows = reply.embeddings or [item.embedding for item in sorted(reply.data, key=lambda item: item.index)]
            vectors = np.array(rows).reshape(len(texts), self.dimensions or -1)
            peaks = np.abs(vectors).max(axis=1, keepdims=True)
            if len(rows) != len(texts) or not peaks.all():
                raise ValueError
        except urllib.error.HTTPError as error:
            error.close()
            raise self._failure(f"answered {error.code}") from None
        except (OSError, HTTPException):
            raise self._failure("cannot be reached") from None
        except (ValueError, msgspec.DecodeError):
            raise self._failure("did not answer with one vector for each text") from None
        return np.array([unit(vector) for vector in (vectors / peaks).astype(np.float32)])

    def _failure(self, what: str) -> RunarError:
        return RunarError(f"The embedding server at {self._host} {what}; check it and the RUNAR_EMBEDDINGS settings.")
