"""What search needs of an embedding model."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]


class Chunk(NamedTuple):
    start: int
    """About where in the content it begins."""
    vector: Floats


class Model(Protocol):
    """Safe to use from several threads. Its methods raise RunarError when it cannot answer."""

    name: str
    """Differs whenever vectors would not be comparable."""
    dimensions: int
    leaves_machine: bool
    """Whether text is sent to another host, which private entries never are."""

    def embed_notes(self, notes: Sequence[tuple[str, str]]) -> list[list[Chunk]]:
        """Unit vectors that cover each (title, content) to its end."""

    def embed_query(self, query: str, weight_of: Callable[[str], float]) -> tuple[Floats, float]:
        """A unit vector, and its similarity to unrelated text. `weight_of` says how telling a word is, from 0 to 1."""


def unit(vector: Floats) -> Floats:
    result: Floats = vector / max(float(np.linalg.norm(vector)), 1e-12)
    return result
