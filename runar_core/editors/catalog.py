"""Where each coding tool keeps its MCP servers and its guidance.

A path is in the project unless it starts with ~. `~config` is the system's folder for programs' settings.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

SERVER = "muninn"
ROOT = "{root}"
"""Stands for the project's folder, in a key."""


@dataclass(frozen=True)
class Place:
    files: tuple[str, ...]
    """The first that exists is edited; if none does, the last is created. So a name may be there twice."""
    keys: tuple[str, ...] = ("mcpServers", SERVER)
    beside: Mapping[str, object] = field(default_factory=dict)
    """Top-level keys that a new file must have."""


@dataclass(frozen=True)
class Editor:
    name: str
    signs: tuple[str, ...]
    """Programs, or folders under ~, that show it is installed."""
    project: Place | None
    user: Place | None
    guidance: tuple[str, ...]
    """As `Place.files`. Creating a file that the tool ranks higher would hide the one that people already use."""
    user_guidance: tuple[str, ...] = ()
    front_matter: str = ""
    fields: Mapping[str, object] = field(default_factory=dict)
    """What its server entry has besides the command."""
    command_key: str = "command"
    args_key: str | None = "args"
    """None if the arguments go in one list with the command."""
    env_key: str = "env"
    listed: bool = False
    """Whether servers are a list rather than a map. Such a file is Runar's own."""
    mcp: bool = True
    """If not, its place is the list of files that it reads, where the guidance file is named."""
    trust: str = "Restart it."


def _at(*files: str, under: str = "mcpServers") -> Place:
    return Place(files, (*under.split("/"), SERVER))


_AGENTS = ("AGENTS.md",)
_STDIO = {"type": "stdio"}

_EDITORS = (
    Editor(
        "claude-code",
        ("claude", "~/.claude"),
        Place(("~/.claude.json",), ("projects", ROOT, "mcpServers", SERVER)),
        _at("~/.claude.json"),
        ("CLAUDE.md", "AGENTS.md", "CLAUDE.md"),
        ("~/.claude/CLAUDE.md",),
        fields=_STDIO,
        trust="Start a new `claude` session; `/mcp` lists the server.",
    ),
    Editor(
        "codex",
        ("codex", "~/.codex"),
        _at(".codex/config.toml", under="mcp_servers"),
        _at("~/.codex/config.toml", under="mcp_servers"),
        ("AGENTS.override.md", "AGENTS.md"),
        ("~/.codex/AGENTS.md",),
        trust="Run `codex` here, trust the project, and approve the hooks in `/hooks`; until then it ignores them.",
    ),
    Editor(
        "cursor",
        ("cursor", "~/.cursor"),
        _at(".cursor/mcp.json"),
        _at("~/.cursor/mcp.json"),
        (".cursor/rules/runar.mdc",),
        front_matter="description: Team memory\nalwaysApply: true",
        fields=_STDIO,
        trust="Turn the server on in Cursor's MCP settings.",
    ),
    Editor(
        "vscode",
        ("code", "~/.vscode"),
        _at(".vscode/mcp.json", under="servers"),
        _at("~config/Code/User/mcp.json", under="servers"),
        (".github/copilot-instructions.md",),
        fields=_STDIO,
        trust="Start the server from the MCP list, and confirm that you trust it.",
    ),
    Editor(
        "opencode",
        ("opencode", "~/.config/opencode"),
        _at("opencode.jsonc", "opencode.json", under="mcp"),
        _at("~/.config/opencode/opencode.jsonc", "~/.config/opencode/opencode.json", under="mcp"),
        _AGENTS,
        ("~/.config/opencode/AGENTS.md",),
        fields={"type": "local", "enabled": True},
        args_key=None,
        env_key="environment",
    ),
    Editor(
        "gemini",
        ("gemini", "~/.gemini"),
        _at(".gemini/settings.json"),
        _at("~/.gemini/settings.json"),
        ("GEMINI.md",),
        ("~/.gemini/GEMINI.md",),
        trust="Run `gemini` in the project's top folder, and trust it; until then its servers are disabled.",
    ),
    Editor(
        "windsurf",
        ("windsurf", "~/.codeium/windsurf"),
        None,
        _at("~/.codeium/windsurf/mcp_config.json"),
        _AGENTS,
        ("~/.codeium/windsurf/memories/global_rules.md",),
    ),
    Editor(
        "devin",
        ("~/.config/devin",),
        _at(".devin/mcp_config.json"),
        _at("~/.config/devin/mcp_config.json"),
        _AGENTS,
        ("~/.config/devin/AGENTS.md",),
    ),
    Editor(
        "zed",
        ("zed", "~/.config/zed"),
        _at(".zed/settings.json", under="context_servers"),
        _at("~/.config/zed/settings.json", under="context_servers"),
        (
            *(".rules", ".cursorrules", ".windsurfrules", ".clinerules", ".github/copilot-instructions.md"),
            *("AGENT.md", "AGENTS.md", "CLAUDE.md", "GEMINI.md", "AGENTS.md"),
        ),
        ("~/.config/zed/AGENTS.md",),
    ),
    Editor(
        "continue",
        ("~/.continue",),
        Place(
            (".continue/mcpServers/muninn.yaml",), ("mcpServers",), {"name": SERVER, "version": "0.0.1", "schema": "v1"}
        ),
        None,
        (".continue/rules/runar.md",),
        front_matter="name: Team memory\nalwaysApply: true",
        fields={"name": SERVER},
        listed=True,
        trust="Switch to Agent mode; other modes have no MCP.",
    ),
    Editor(
        "goose",
        ("goose", "~/.config/goose"),
        None,
        _at("~/.config/goose/config.yaml", under="extensions"),
        (".goosehints", "AGENTS.md"),
        ("~/.config/goose/.goosehints",),
        fields={"name": SERVER, "type": "stdio", "enabled": True},
        command_key="cmd",
        env_key="envs",
    ),
    Editor(
        "trae",
        ("trae", "~/.trae"),
        _at(".trae/mcp.json"),
        None,
        (".trae/rules/runar.md",),
        trust="Switch on project MCP in its settings. It cannot start a command whose path has a space.",
    ),
    Editor(
        "kimi-code",
        ("~/.kimi-code",),
        _at(".kimi-code/mcp.json"),
        _at("~/.kimi-code/mcp.json"),
        (".kimi-code/AGENTS.md",),
        ("~/.kimi-code/AGENTS.md",),
    ),
    Editor("kimi", ("~/.kimi",), None, _at("~/.kimi/mcp.json"), _AGENTS),
    Editor(
        "cline",
        ("cline", "~/.cline"),
        None,
        _at(
            "~config/Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json",
            "~/.cline/data/settings/cline_mcp_settings.json",
        ),
        _AGENTS,
        ("~/.agents/AGENTS.md",),
    ),
    Editor(
        "amp",
        ("amp", "~/.config/amp"),
        _at(".amp/settings.jsonc", ".amp/settings.json", under="amp.mcpServers"),
        _at("~/.config/amp/settings.jsonc", "~/.config/amp/settings.json", under="amp.mcpServers"),
        _AGENTS,
        ("~/.config/amp/AGENTS.md",),
    ),
    Editor(
        "junie",
        ("junie", "~/.junie"),
        _at(".junie/mcp/mcp.json"),
        _at("~/.junie/mcp/mcp.json"),
        (".junie/AGENTS.md", "AGENTS.md", ".junie/guidelines.md", "AGENTS.md"),
        ("~/.junie/AGENTS.md",),
    ),
    Editor(
        "amazon-q",
        ("~/.aws/amazonq",),
        _at(".amazonq/default.json", ".amazonq/mcp.json"),
        _at("~/.aws/amazonq/default.json", "~/.aws/amazonq/mcp.json"),
        (".amazonq/rules/runar.md",),
    ),
    Editor(
        "auggie",
        ("auggie", "~/.augment"),
        _at(".augment/settings.json"),
        _at("~/.augment/settings.json"),
        (".augment/rules/runar.md",),
        ("~/.augment/rules/runar.md",),
        front_matter="type: always_apply",
    ),
    Editor(
        "copilot",
        ("copilot", "~/.copilot"),
        _at(".github/mcp.json"),
        _at("~/.copilot/mcp-config.json"),
        (".github/copilot-instructions.md",),
        ("~/.copilot/copilot-instructions.md",),
        fields={"type": "local", "tools": ["*"]},
    ),
    Editor(
        "aider",
        ("aider",),
        Place((".aider.conf.yml",), ("read",)),
        None,
        ("RUNAR.md",),
        mcp=False,
        trust="It has no MCP; run `runar rules sync` to give it the verified rules.",
    ),
    Editor("openclaw", ("openclaw", "~/.openclaw"), None, _at("~/.openclaw/openclaw.json", under="mcp/servers"), ()),
)
EDITORS = {editor.name: editor for editor in _EDITORS}

FOLDER_OVERRIDES = {"~/.codex": "CODEX_HOME", "~/.kimi-code": "KIMI_CODE_HOME", "~/.kimi": "KIMI_SHARE_DIR"}
"""Folders that a tool's own environment variable moves."""
