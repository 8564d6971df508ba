"""A tool's file while it is being changed: JSON with comments, TOML, YAML, or text with a marked block."""

import io
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

import tomlkit
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from tomlkit.exceptions import TOMLKitError

from runar_core.editors import jsonc
from runar_core.errors import RunarError
from runar_core.files import replacing

Keys = Sequence[str | int]

_BOM = "\ufeff"


class Document:
    """Holds the text with plain newlines, and gives the file its own back."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._raw = self._read()
        self.before = self.text = (self._raw or "").removeprefix(_BOM).replace("\r\n", "\n")
        self._format = os.path.splitext(path)[1].replace(".yml", ".yaml")

    def _read(self) -> str | None:
        try:
            with open(self.path, encoding="utf-8", newline="") as file:
                return file.read()
        except FileNotFoundError:
            return None
        except UnicodeDecodeError:
            raise self._refusal("it is not UTF-8") from None

    def _refusal(self, cause: str) -> RunarError:
        return RunarError(f"{self.path} was left as it is, since {cause}; correct it, then try again.")

    def _load(self) -> Any:
        try:
            if self._format == ".toml":
                return tomlkit.parse(self.text)
            if self._format == ".yaml":
                return _yaml().load(self.text) or {}
            return jsonc.parse(self._json()).value
        except (ValueError, TOMLKitError, YAMLError, RecursionError) as error:
            # The libraries' own messages quote the line, which may hold another server's key.
            mark = getattr(error, "problem_mark", None)
            line = mark.line + 1 if mark else getattr(error, "line", None)
            cause = f"line {line} does not parse" if line else "it does not parse"
            raise self._refusal(str(error) if type(error) is ValueError else cause) from None

    def _json(self) -> str:
        return self.text if self.text.strip() else "{}\n"

    def get(self, keys: Keys) -> Any:
        value = self._load()
        for key in keys:
            if not isinstance(value, list if isinstance(key, int) else Mapping):
                raise self._refusal(f"`{'.'.join(map(str, keys))}` cannot go where the tool expects it")
            if (
                value := value.get(key) if isinstance(value, Mapping) else [*value, None][min(int(key), len(value))]
            ) is None:
                break
        return value

    def put(self, keys: Keys, value: Any) -> None:
        """None removes it, and whatever that leaves empty."""
        if self.get(keys) == value:
            return
        if self._format in (".toml", ".yaml"):
            self._put_in_tree(keys, value)
        elif value is None:
            self.text = jsonc.remove(self.text, keys)
        else:
            # A null on the way is replaced, as a missing key would be.
            while len(keys) > 1 and self.get(keys[:-1]) is None:
                keys, value = keys[:-1], [value] if isinstance(keys[-1], int) else {keys[-1]: value}
            self.text = jsonc.put(self._json(), keys, value)
        if value is None and len(keys) > 1 and not self.get(keys[:-1]):
            self.put(keys[:-1], None)

    def _put_in_tree(self, keys: Keys, value: Any) -> None:
        parent = tree = self._load()
        for key in keys[:-1]:
            if parent.get(key) is None:
                parent[key] = {}
            parent = parent[key]
        if value is None:
            del parent[keys[-1]]
        else:
            parent[keys[-1]] = value
        if self._format == ".toml":
            self.text = tomlkit.dumps(tree).rstrip("\n") + "\n"
        else:
            _yaml(self.text).dump(tree, written := io.StringIO())
            # A file of comments alone loads as nothing, and would lose them.
            comments = "" if _yaml().load(self.text) is not None or not self.text.strip() else self.text.rstrip() + "\n"
            self.text = comments + written.getvalue()

    def has_block(self, name: str) -> bool:
        return f"<!-- runar:{name} -->" in self.text

    def put_block(self, name: str, body: str | None, front_matter: str = "") -> None:
        """Between two marker lines, at the end of the file unless it is there already. None removes it."""
        start, end = f"<!-- runar:{name} -->", f"<!-- /runar:{name} -->"
        found = re.search(rf"(\n?){start}\n.*?{end}\n?", self.text, re.DOTALL)
        if self.text.count(start) != bool(found) or self.text.count(end) != bool(found):
            raise self._refusal(f"its {start} markers do not pair up")
        head = f"---\n{front_matter}\n---\n" if front_matter else ""
        block = "" if body is None else f"{start}\n{body}\n{end}\n"
        if found:
            self.text = self.text[: found.start()] + (block and found[1] + block) + self.text[found.end() :]
        elif block:
            text = self.text if self.text.strip() else head
            self.text = f"{text}\n{block}" if text else block
        if self.text == head:
            self.text = ""

    @property
    def changed(self) -> bool:
        return self.text != self.before

    def save(self) -> None:
        """A file with nothing left in it goes."""
        if self._read() != self._raw:
            raise self._refusal("another program changed it meanwhile")
        if self.text.strip() in ("", "{}"):
            os.unlink(self.path)
            return
        raw = self._raw or ""
        text = _BOM * raw.startswith(_BOM) + (self.text.replace("\n", "\r\n") if "\r\n" in raw else self.text)
        os.makedirs(os.path.dirname(self.path), exist_ok=True)
        with replacing(self.path, 0o600 if self._raw is None else os.stat(self.path).st_mode & 0o777) as file:
            file.write(text.encode())


def _yaml(like: str = "") -> YAML:
    """Indents lists as the text `like` does."""
    yaml = YAML()
    if indented := re.search(r"(?m)^( *)\w.*\n\1( +)- ", like):
        yaml.indent(sequence=len(indented[2]) + 2, offset=len(indented[2]))
    yaml.preserve_quotes, yaml.width = True, 4096
    return yaml
