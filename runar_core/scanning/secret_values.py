"""Telling a secret from the code, placeholders and prose that stand in the same places.

Each `is_…` function judges the named groups of one match; `secret` is the text that would be replaced.
"""

import binascii
import re
from collections.abc import Mapping

from runar_core.scanning.matching import any_of, one_of

Groups = Mapping[str, str]

_TEMPLATE = any_of(
    r"\\?\$(?:[{(].*|(?:env:)?[a-z_]\w*(?:[-./:>]+\$?[a-z_]\w*)*|\d)",
    r"%(?:\w+%|[sdrv]|\(.*)",
    r"[#%]?\{(?:[{%].*|[\w.]*(?:[}\[(].*)?)",
    r"<[^<>]*>|<[a-z_-]+|\[[a-z _-]*\]?|__\w+__|@\w+@|!(?:ref|sub|vault|secret|env)",
    r"(?:op://|vault:|arn:|enc[(\[]).*",
)
_MASK = r"[\W_x]*|.*(?:\*{3}|x{5}|\.{3}|…|•).*|\[redacted\].*"
_FILL_ME_IN = any_of(
    r"(?:[a-z]+[-_ ])?(?:your|insert|enter|replace)[a-z_ -]*|[a-z_ -]+[-_ ]here",
    r"(?:example|sample|dummy|fake|placeholder)[a-z_ -]*",
    one_of("change[-_]?(?:me|it) todo tbd redacted hidden masked password passwd pass pwd token api[-_]?key"),
)
_NO_VALUE = one_of("none null nil undefined true false yes no on off empty unset required optional n/a")
_PLACEHOLDER = "(?is)" + any_of(_TEMPLATE, _MASK, _FILL_ME_IN, _NO_VALUE)

_TYPE_OR_KEYWORD = "(?i)" + one_of(
    r"&?str string bytes int bool boolean number text varchar char any unknown object secretstr [ui]\d+"
    " new await lambda function self this value val input arg data result missing invalid incorrect expired"
)
_NAME = r"[A-Za-z_]+\d{0,2}"
_EXPRESSION = any_of(
    rf"[(&*!@]*[A-Za-z_][\w.:?>-]*(?:[(\[](?:[\w.$*]*(?:[()\[\],=:].*)?)|<{_NAME}(?:[<>,].*)?)",
    rf"[(&*!@]*{_NAME}(?:(?:\??\.|::|->)[A-Za-z_]+)+!?",
    r"[(\[{][A-Za-z_.]*",
    r"[A-Za-z_.]+\)+\.[a-z_].*",  # the last argument of a call, then a method
)
_LOCATION = r"(?:~|\.{1,2})?(?:/[a-z0-9_.-]+)+/?|/(?:Users|home)/.*|[A-Za-z]:\\.*|[a-z]+://.*"
_VARIABLE = r"[A-Z]+(?:_[A-Z0-9]+)+"
_WORDS = r"[A-Za-z_ .:/'-]+"
_TECHNICAL_TERM = r"(?i)(?:sha|md|aes|rsa|base|utf|argon|pbkdf|oauth|[hre]s|v)-?\d+[a-z-]*|\d+-[a-z-]+"
_SAID_OF_A_FLAG = one_of(
    "flags? options? arguments? param(?:eter)?s? switch with when from that then instead only will does"
    " should must needs requires takes prompts leaks shows was because"
)
_PASSWORD_KEY = r"(?i).*(?:pass|pw).*"


def _is(pattern: str, text: str) -> bool:
    return re.fullmatch(pattern, text) is not None


def _looks_generated(value: str, min_length: int) -> bool:
    """Whether the value has the digits, symbols or erratic capitals that words and names lack."""
    if len(value) < min_length or _is(_TECHNICAL_TERM, value):
        return False
    if not _is(_WORDS, value):
        return True
    return len(value) >= 16 and len(re.findall("[a-z][A-Z]", value)) * 5 > len(value)


def _is_literal(value: str) -> bool:
    return not (_is(_PLACEHOLDER, value) or _is(_EXPRESSION, value) or _is(_LOCATION, value))


def is_filled_in(groups: Groups) -> bool:
    """For places that hold nothing but a secret or a stand-in for one."""
    return not _is(_PLACEHOLDER, groups["secret"]) and not _is(_VARIABLE, groups["secret"])


def is_key_block(groups: Groups) -> bool:
    """A note on the PEM format names the header and footer, with only words or dots between them."""
    body = re.sub("-----(?:BEGIN|END) [A-Z0-9 ]*-----", "", groups["secret"]).strip()
    return re.search("[A-Za-z0-9+/]{16}|MI", body) is not None or _is(r"[\w+/=\r\n\\]{3,}", body)


def is_token(groups: Groups) -> bool:
    """A provider's prefix can also begin a slug, such as `sk-admin-panel-redesign-notes`."""
    return not _is(r"[a-z]+(?:[-_.](?:[a-z]{1,14}|v?\d{1,4})){3,}", groups["secret"])


def is_credential(groups: Groups) -> bool:
    """For what follows a word that is also plain English, such as "Bearer"."""
    return is_filled_in(groups) and _is_literal(groups["secret"]) and _looks_generated(groups["secret"], 8)


def is_basic_credential(groups: Groups) -> bool:
    try:
        login = binascii.a2b_base64(groups["secret"] + "==").decode()
    except ValueError:
        return False
    return ":" in login and login.isprintable()


def is_header_credential(groups: Groups) -> bool:
    return is_credential(groups) or is_basic_credential(groups)


def is_flag_secret(groups: Groups) -> bool:
    value = groups["secret"].rstrip(".,;:)")
    if not is_filled_in({"secret": value}) or not _is_literal(value) or _is("[A-Z]+", value):
        return False
    if _is(_PASSWORD_KEY, groups["key"]):
        return len(value) >= 4 and not _is(_SAID_OF_A_FLAG, value)
    return _looks_generated(value, 8)


def is_spoken_password(groups: Groups) -> bool:
    value = groups["secret"]
    if not is_filled_in(groups) or not _is_literal(value):
        return False
    return bool(groups.get("quote")) or (value.isascii() and _looks_generated(value, 6))


def is_quoted_secret(groups: Groups) -> bool:
    key, value = groups["key"], groups["secret"]
    if not is_filled_in(groups) or _is(_LOCATION, value) or _is(_TYPE_OR_KEYWORD, value):
        return False
    if value[0] in " ,)" or value.endswith(" "):
        return False  # the code between two strings, as in "password=" + password + "&"
    if _is(_WORDS, value) and key.lower() in value.lower() and re.search("[ .]", value):
        return False  # a label or a setting's name, such as "Wrong password" or "ssl.keystore.password"
    if _is(_PASSWORD_KEY, key):
        return True
    if _names_any_token(key):
        return " " not in value and _looks_generated(value, 8)
    return len(value) >= 4


def is_bare_secret(groups: Groups) -> bool:
    key, value = groups["key"], groups["secret"]
    if not is_filled_in(groups) or not _is_literal(value) or _is(_TYPE_OR_KEYWORD, value):
        return False
    after = groups["after"]
    if after.startswith("...") and len(value) < 8:
        return False  # only a prefix, as in `sk-...`
    is_password = _is(_PASSWORD_KEY, key)
    is_tight = groups["operator"] == "="
    if not value.isascii() and not is_tight and not re.search("[0-9]", value):
        return False  # prose in another script
    if _looks_generated(value, 4 if is_password else 8):
        return True

    # What is left reads like a word, so only its position can tell a setting from code or prose.
    if len(value) < 3 or after.startswith((",", ")")):
        return False
    if _names_any_token(key):
        return is_tight and key.isupper() and len(value) >= 8
    if is_tight:
        return True
    ends_line = not after.strip(" \t\r\n") and after[-1:] != " "
    is_name = "=" in groups["operator"] and not _is("[a-z]+", value)
    return ends_line and not is_name and (is_password or key.isupper() or len(value) >= 8)


def _names_any_token(key: str) -> bool:
    """Parsers, pagers and language models have tokens too, so these keys prove little."""
    return key.lower().endswith(("token", "credential", "credentials", "auth"))
