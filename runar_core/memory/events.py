"""Use and feedback. They are rows of their own that never change, so reading an entry writes no version of it."""

import uuid
from collections.abc import Sequence
from contextlib import suppress

import apsw
from msgspec.json import encode

from runar_core.memory import cleaning
from runar_core.memory.learning import Standing, Usage, standing
from runar_core.memory.memory import Memory
from runar_core.memory.records import EVENTS, Event
from runar_core.memory.stored import Stored

VERDICTS = ("helpful", "wrong")

_USAGE = """
    SELECT wanted.key, count(*) FILTER (WHERE kind != 'wrong'), count(*) FILTER (WHERE kind = 'helpful'),
        count(*) FILTER (WHERE kind = 'wrong'), coalesce(max(stamp) FILTER (WHERE kind != 'wrong'), 0)
    FROM json_each(?) wanted
    CROSS JOIN (SELECT scope, owner_id, stamp, body ->> 'kind' AS kind FROM rows WHERE tbl = 'event')
        ON owner_id = wanted.value ->> 1 AND scope = wanted.value ->> 0
    GROUP BY wanted.key
"""


def record_use(memory: Memory, stored: Stored) -> None:
    """Only noted here, so that a read never waits for the write lock."""
    memory.conversation.uses.append(stored.row)


def write_uses(memory: Memory) -> None:
    """A use that cannot be written is dropped."""
    while memory.conversation.uses:
        with suppress(apsw.Error):
            _record(memory, Stored.of(memory.conversation.uses.pop()), "used")


def record_feedback(memory: Memory, stored: Stored, verdict: str) -> Standing:
    _record(memory, stored, cleaning.one_of("verdict", verdict, VERDICTS))
    return standings(memory, [stored])[0]


def _record(memory: Memory, stored: Stored, kind: str) -> None:
    """Once for a conversation, so that an agent in a loop cannot promote an entry."""
    if (key := (stored.row.key, kind)) not in memory.conversation.events:
        with memory.replica.write() as write:
            event = cleaning.clean(Event(kind, memory.author))
            write.save(EVENTS, stored.row.scope, uuid.uuid4().hex[:24], event, owner=stored.row)
        memory.conversation.events.add(key)


def standings(memory: Memory, entries: Sequence[Stored]) -> list[Standing]:
    keys = encode([(stored.row.scope, stored.id) for stored in entries]).decode()
    usages = {place: Usage(*counts) for place, *counts in memory.replica.db.execute(_USAGE, (keys,))}
    now_us = memory.replica.now_us()
    return [standing(stored.entry, usages.get(place, Usage()), now_us) for place, stored in enumerate(entries)]
