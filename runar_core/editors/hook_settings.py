"""Registering Runar's hooks in a tool's settings, beside whatever hooks are there."""

import re
import shlex
from collections.abc import Sequence
from typing import Any, NamedTuple

from runar_core.editors.documents import Document

_OURS = re.compile(r"runar(?:\.exe|_core)?['\"]? (?:context|nudge|hint|save-ack)\b")
_SAVES = "muninn_(save|update|session_end|capture_passive)"
_TIMEOUT_S = 10


class Hooks(NamedTuple):
    project_file: str
    user_file: str
    events: tuple[tuple[str, str, str | None], ...]
    """Runar's command, the tool's event, and which of its tools that is for."""
    timeout: int = _TIMEOUT_S
    flat: bool = False
    """Whether an event lists commands directly, rather than groups of them under a matcher."""


def _like_claude(edits: str) -> tuple[tuple[str, str, str | None], ...]:
    return (
        ("context", "SessionStart", None),
        ("nudge", "UserPromptSubmit", None),
        ("hint", "PreToolUse", edits),
        ("save-ack", "PostToolUse", f".*{_SAVES}"),
    )


HOOKS = {
    # Started in a subfolder, Claude Code reads the local file and not the shared one.
    "claude-code": Hooks(
        ".claude/settings.local.json", "~/.claude/settings.json", _like_claude("Edit|Write|MultiEdit")
    ),
    "codex": Hooks(".codex/hooks.json", "~/.codex/hooks.json", _like_claude("apply_patch")),
    # Gemini and Cursor pass nothing on before a tool runs, so the hint follows a read instead.
    "gemini": Hooks(
        ".gemini/settings.json",
        "~/.gemini/settings.json",
        (
            ("context", "SessionStart", None),
            ("nudge", "BeforeAgent", None),
            ("hint", "AfterTool", "read_file|write_file|replace"),
            ("save-ack", "AfterTool", f".*{_SAVES}"),
        ),
        timeout=_TIMEOUT_S * 1000,
    ),
    "cursor": Hooks(
        ".cursor/hooks.json",
        "~/.cursor/hooks.json",
        (("context", "sessionStart", None), ("hint", "postToolUse", None)),
        flat=True,
    ),
}


def register(document: Document, hooks: Hooks, command: Sequence[str] | None) -> None:
    """`command` starts Runar; None takes its hooks out. Codex ties its trust to their text, so that stays the same."""
    for event in dict.fromkeys(event for _, event, _ in hooks.events):
        wanted = [
            _entry(hooks, shlex.join((*command, name)), matcher)
            for name, its_event, matcher in hooks.events
            if command and its_event == event
        ]
        document.get(("hooks", event, 0))  # Refuses what is not a list.
        present = document.get(("hooks", event)) or []
        if [entry for entry in present if entry in wanted or _is_ours(entry)] == wanted:
            continue
        for place in reversed(range(len(present))):
            if _is_ours(present[place]):
                document.put(("hooks", event, place), None)
        for entry in wanted:
            document.put(("hooks", event, len(document.get(("hooks", event)) or ())), entry)
    if hooks.flat and (command or document.get(()) == {"version": 1}):
        document.put(("version",), (document.get(("version",)) or 1) if command else None)


def _entry(hooks: Hooks, command: str, matcher: str | None) -> dict[str, Any]:
    if hooks.flat:
        return {"command": command, "timeout": hooks.timeout}
    handler = {"type": "command", "command": command, "timeout": hooks.timeout}
    return ({"matcher": matcher} if matcher else {}) | {"hooks": [handler]}


def _is_ours(entry: Any) -> bool:
    """A group to which a person has added a hook of their own is theirs."""
    handlers = entry.get("hooks") or [entry] if isinstance(entry, dict) else [entry]
    return all(isinstance(handler, dict) and _OURS.search(str(handler.get("command"))) for handler in handlers)
