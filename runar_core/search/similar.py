"""The entries that one may repeat or contradict. It runs at each save, so it needs no model."""

from typing import NamedTuple

from runar_core.memory.comparing import Likeness, compare
from runar_core.memory.gate import Gate
from runar_core.memory.records import Entry
from runar_core.memory.stored import Stored
from runar_core.search.terms import STOP_WORDS, phrase, words

MAX_SIMILAR = 3
_CANDIDATES = 20
_TITLE_WORDS = 8
_ORDER = ("contradicts", "duplicates", "similar")


class Similar(NamedTuple):
    stored: Stored
    likeness: Likeness

    def described(self) -> dict[str, str]:
        return {"id": self.stored.id, "title": self.stored.entry.title[:200], **self.likeness._asdict()}


class Neighbours(NamedTuple):
    entries: list[Stored]
    has_all_namesakes: bool
    """Whether every entry with the very same title is sure to be among them."""


def neighbours(gate: Gate, title: str) -> Neighbours:
    """The newest entries whose title has all of this one's words, or either half of them."""
    found = words(title.lower())
    terms = list(dict.fromkeys(word for word in found if word not in STOP_WORDS and not word[0].isdigit()))
    phrases = list(map(phrase, terms[:_TITLE_WORDS]))
    middle = len(phrases) // 2
    sql = f"""
        SELECT e.rid FROM titles CROSS JOIN entries e ON e.rid = titles.rowid
        WHERE titles MATCH :match AND {gate.condition} ORDER BY titles.rowid DESC LIMIT {_CANDIDATES}
    """

    def matching(*groups: list[str]) -> list[int]:
        match = " OR ".join(f"({' AND '.join(group)})" for group in groups if group)
        return [rid for (rid,) in gate.query(sql, match=match)] if match else []

    def choose() -> list[int]:
        rids = matching(phrases[:middle], phrases[middle:])
        return rids + matching(phrases) if len(rids) == _CANDIDATES else rids

    entries = list(gate.admit(choose).values())
    return Neighbours(entries, bool(phrases) and len(entries) < _CANDIDATES)


def similar_among(entries: list[Stored], entry: Entry, own_id: str) -> list[Similar]:
    others = (other for other in entries if own_id not in (other.id, other.entry.replaces))
    alike = [Similar(other, likeness) for other in others if (likeness := compare(entry, other.entry))]
    return sorted(alike, key=lambda similar: _ORDER.index(similar.likeness.relation))[:MAX_SIMILAR]
