"""Kafka properties from a file, the environment and the command line, checked and under one set of names.

Any value may be a secret, and so may a stray line. So an error gives the place and the key, never a value.
"""

import difflib
import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from streamnb.consumers.connection import property_names as names
from streamnb.errors import BadSetting

VARIABLE_PREFIX = "STREAMNB_X_"
MAX_FILE_BYTES = 1024 * 1024
MAX_NUMBER = 2**31 - 1

_VERBATIM_LINE = re.compile(rf"^[ \t]*({'|'.join(names.VERBATIM)})\b.*", re.MULTILINE)
_JAAS = re.compile(r"[\w.]*\.(?:Plain|Scram)LoginModule\s+\w+\s+(.*?)\s*;?", re.DOTALL)
_JAAS_OPTION = re.compile(r"""\b(\w+)\s*=\s*(?:"((?:\\.|[^"\\])*)"|'((?:\\.|[^'\\])*)'|([^\s;"']+))""")

log = logging.getLogger(__name__)


class Property(NamedTuple):
    place: str
    key: str
    value: str


def from_file(path: Path) -> Iterator[Property]:
    """A Java .properties file, or kcat's."""
    import chardet
    import javaproperties

    with path.open("rb") as file:
        data = file.read(MAX_FILE_BYTES + 1)
    encoding = chardet.detect(data, encoding_era=chardet.EncodingEra.MODERN_WEB)["encoding"]
    if len(data) > MAX_FILE_BYTES or not encoding:
        raise BadSetting(f"{path} is not a file of key=value lines")
    line = 1
    try:
        text = _VERBATIM_LINE.sub(lambda found: found[0].replace("\\", "\\\\"), data.decode(encoding))
        for part in javaproperties.parse(text):
            if isinstance(part, javaproperties.KeyValue):
                yield Property(f"{path}, line {line}", part.key, part.value)
            line += len(part.source.splitlines())
    except UnicodeError, javaproperties.InvalidUEscapeError:
        raise BadSetting(f"{path}, line {line}: it cannot be read; write a backslash as two") from None


def from_environment(variables: Mapping[str, str]) -> Iterator[Property]:
    """STREAMNB_X holds key=value lines; STREAMNB_X_SASL_PASSWORD is sasl.password."""
    lines = [line for line in variables.get("STREAMNB_X", "").splitlines() if line.strip()]
    yield from from_pairs(lines, "STREAMNB_X, line")
    for name in sorted(variables):
        if name.startswith(VARIABLE_PREFIX):
            yield Property(name, name.removeprefix(VARIABLE_PREFIX).replace("_", "."), variables[name])


def from_pairs(pairs: Iterable[str], source: str = "-X number") -> Iterator[Property]:
    for number, pair in enumerate(pairs, 1):
        key, equals, value = pair.partition("=")
        if not equals:
            raise BadSetting(f"{source} {number} is not written key=value")
        yield Property(f"{source} {number}", key, value)


def resolve(given: Iterable[Property]) -> dict[str, str]:
    """A later property overrides an earlier one of the same meaning, and an empty value unsets it."""
    properties: dict[str, str] = {}
    for place, written, value in given:
        written, value = written.strip().lower(), value.strip()
        if written not in names.KNOWN:
            raise BadSetting(f"{place}: {_unknown(written)}")
        key = names.ALIASES.get(written, written)
        if key.endswith("identification.algorithm"):
            value = value.strip('"') or "none"  # how Java spells it
        try:
            if not value:
                properties.pop(key, None)
            elif key == "sasl.jaas.config":
                properties |= _login(value)
            elif key not in names.NEEDLESS:
                properties[key] = _checked(key, value)
        except BadSetting as error:
            raise BadSetting(f"{place}: {written} {error}") from None
    return properties


def note_overruled(properties: Mapping[str, str]) -> None:
    for key, (agreeing, reason) in names.OVERRULED.items():
        if key in properties and properties[key].lower() not in agreeing:
            log.warning("Ignoring the property %s: %s.", key, reason)


def _unknown(key: str) -> str:
    """The key is shown only if it looks like one."""
    close = difflib.get_close_matches(key[:100], names.KNOWN, n=1, cutoff=0.8)
    families = {name.partition(".")[0] for name in names.KNOWN}
    is_key = re.fullmatch(r"[a-z0-9._-]{1,100}", key) and (close or key.partition(".")[0] in families)
    if key in ("username", "password"):
        return "it continues sasl.jaas.config, so the line before it must end with a backslash"
    hint = f"did you mean {close[0]}?" if close else "docs/operations.md lists them"
    return f"{key if is_key else 'its key'} is not a property that streamnb takes; {hint}"


def _checked(key: str, value: str) -> str:
    if key in names.NUMBERS:
        least = -1 if key.endswith("buffer.bytes") else 0  # -1 leaves it to the system
        if not re.fullmatch(r"-?[0-9]{1,10}", value) or not least <= int(value) <= MAX_NUMBER:
            raise BadSetting(f"must be a whole number from 0 to {MAX_NUMBER}")
    elif choices := names.CHOICES.get(key.removeprefix(names.REGISTRY)):
        for choice in choices:
            if choice.lower() == value.lower():
                return choice
        raise BadSetting(f"must be {', '.join(choices[:-1])} or {choices[-1]}")
    return value


def _login(jaas: str) -> dict[str, str]:
    module = _JAAS.fullmatch(jaas)
    if not module:
        raise BadSetting(
            'must be a PlainLoginModule or ScramLoginModule, then required username="..." password="...";'
        )
    options = {
        name.lower(): re.sub(r"\\(.)", r"\1", "".join(spellings))
        for name, *spellings in _JAAS_OPTION.findall(module[1])
    }
    if _JAAS_OPTION.sub("", module[1]).strip():
        raise BadSetting("has a quotation mark missing, or one too many")
    if options.get("tokenauth", "").lower() == "true":
        raise BadSetting("asks for a delegation token, which streamnb cannot use")
    if not (options.get("username") and options.get("password")):
        raise BadSetting("must give a username and a password (a line that goes on ends with a backslash)")
    return {"sasl.username": options["username"], "sasl.password": options["password"]}
