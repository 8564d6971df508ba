"""Removing private blocks and secrets from text before it is stored."""

from collections.abc import Iterator

from runar_core.scanning.matching import compiled, matcher
from runar_core.scanning.private_blocks import OPENING_TAG, without_private_blocks
from runar_core.scanning.secret_rules import RULES, Rule

REDACTED = "[REDACTED]"

# A replacement can uncover another secret, so passes repeat until nothing changes. Real text needs two.
_MAX_PASSES = 6
# A rejected value may hold the next key (`token:password=…`). Rereading only its end keeps the time linear.
_REREAD_BYTES = 100

_matching_rules = matcher([*(rule.pattern for rule in RULES), OPENING_TAG])
_PRIVATE_BLOCK = len(RULES)


def may_need_redaction(data: bytes) -> bool:
    """False only if `redact` would change none of the newline-joined UTF-8 fields in `data`."""
    return _matching_rules(data) is not None


def redact(text: str) -> str:
    """`text` without `<private>` blocks and with secrets replaced; the same object if it has neither."""
    original = data = text.encode()
    for _ in range(_MAX_PASSES):
        found = _matching_rules(data)
        if found is None:
            cleaned = data
        elif _PRIVATE_BLOCK in found:
            cleaned = without_private_blocks(data)
        else:
            cleaned = _replace(data, [span for index in found for span in _secrets(RULES[index], data)])
        if cleaned == data:
            return text if data == original else data.decode()
        data = cleaned
    return REDACTED  # text built to keep uncovering secrets is not worth a leak


def _secrets(rule: Rule, data: bytes) -> Iterator[tuple[int, int]]:
    pattern = compiled(rule.pattern)
    indexes = pattern.groupindex
    position = 0
    while match := pattern.search(data, position):
        start, end = match.span(indexes["secret"])
        if rule.confirms({name: (match[index] or b"").decode() for name, index in indexes.items()}):
            yield start, end
            position = end
        else:
            position = max(match.start() + 1, start, end - _REREAD_BYTES)


def _replace(data: bytes, spans: list[tuple[int, int]]) -> bytes:
    """Overlapping spans become one marker."""
    kept = []
    position = 0
    for start, end in sorted(spans):
        if start >= position:
            kept.append(data[position:start])
        position = max(position, end)
    return REDACTED.encode().join([*kept, data[position:]])
