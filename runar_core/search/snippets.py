"""The passage of a note that best shows why it matched."""

import re

SNIPPET_CHARACTERS = 240
_LEAD = 50
_MAX_HITS_A_TERM = 20


def snippet(content: str, terms: list[str]) -> str:
    start = 0
    if len(content) > SNIPPET_CHARACTERS:
        hits = _hits(content, terms)
        reach = SNIPPET_CHARACTERS - 2 * _LEAD
        best = max(
            hits,
            key=lambda hit: len({term for at, term in hits if 0 <= at - hit[0] <= reach}),
            default=(0, ""),
        )
        start = min(best[0] - _LEAD, len(content) - SNIPPET_CHARACTERS) if best[0] > reach else 0
        start = max(start, content.find(" ", start, best[0]) + 1 if start else 0)
    end = start + SNIPPET_CHARACTERS
    return "…" * (start > 0) + " ".join(content[start:end].split()) + "…" * (end < len(content))


def _hits(content: str, terms: list[str]) -> list[tuple[int, str]]:
    """Where each term starts a word. Dropping its ending stands in for the index's stemming."""
    folded = content.lower()
    hits = []
    for term in terms:
        stem = re.sub(r"(?<=\w{4})(ing|ed|es|e|s|y)$", "", term) if term.isascii() else term.replace(" ", "")
        at = -1
        for _ in range(_MAX_HITS_A_TERM):
            if (at := folded.find(stem, at + 1)) < 0:
                break
            if not (folded[at - 1 : at].isalpha() and content[at : at + 1].islower()):
                hits.append((at, term))
    return sorted(hits)
