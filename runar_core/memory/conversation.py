"""What one process remembers between its calls."""

from typing import Any

from runar_sync.row import Row

HEARTBEAT_US = 5 * 60 * 10**6
"""How often a conversation's session is shown to be alive."""


class Conversation:
    def __init__(self) -> None:
        self.session: tuple[str, str] | None = None
        """The scope and id of the session that it started."""
        self.continues: str | None = None
        """The session whose work it took up."""
        self.saves = 0
        self.events: set[tuple[tuple[str, str, str], str]] = set()
        self.uses: list[Row] = []
        """Entries that were read, and whose events are still to be written."""
        self.remembered: dict[object, tuple[tuple[Any, ...], Any]] = {}
        """Costly results, each after the commit at which it was last known to hold."""
