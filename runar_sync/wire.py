"""A batch as Postgres's binary arrays, encoded ahead of the call so that the store never waits for it."""

import struct
from collections.abc import Sequence
from itertools import chain

from psycopg.adapt import Dumper
from psycopg.pq import Format

from runar_sync.outbox import Batch

_BIGINT, _TEXT = 20, 25
_NULL = b"\xff\xff\xff\xff"
_length = struct.Struct("!i").pack
_bigint = struct.Struct("!iq").pack
_vector_head = struct.Struct("!hh").pack
VECTOR_HEAD_BYTES = 4


class Encoded(bytes):
    """A parameter that is already in binary form. The function's signature gives its type."""


class EncodedDumper(Dumper):
    format = Format.BINARY

    def dump(self, obj: Encoded) -> bytes:
        return obj


def encode_batch(batch: Batch, vector_oid: int) -> list[Encoded]:
    """The array arguments of the store's `push`, in order."""
    _, tables, ids, *versions, owner_tables, owner_ids, bodies, vectors = zip(*batch.rows, strict=True)
    return [
        *map(_texts, (tables, ids)),
        *map(_bigints, versions),
        *map(_texts, (owner_tables, owner_ids, bodies)),
        _blobs(vector_oid, [vector and _vector_head(len(vector) // 4, 0) + vector for vector in vectors]),
        _bigints(batch.bases),
    ]


def _array(oid: int, count: int, parts: list[bytes]) -> Encoded:
    return Encoded(b"".join([struct.pack("!iiIii", 1, 1, oid, count, 1), *parts]))


def _bigints(values: Sequence[int | None]) -> Encoded:
    return _array(_BIGINT, len(values), [_NULL if value is None else _bigint(8, value) for value in values])


def _texts(values: Sequence[str | None]) -> Encoded:
    return _blobs(_TEXT, [None if value is None else value.encode() for value in values])


def _blobs(oid: int, values: Sequence[bytes | None]) -> Encoded:
    pairs = [(_NULL,) if value is None else (_length(len(value)), value) for value in values]
    return _array(oid, len(values), list(chain.from_iterable(pairs)))
