"""Detects private keys and credential files, which are indexed only when the local user names them."""

import re
from pathlib import PurePath

_KEY_SUFFIXES = frozenset(".pem .key .p12 .pfx .ppk .jks .keystore .kdbx .keytab .env .tfvars .tfstate".split())
_CONFIG_SUFFIXES = frozenset(["", ".json", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".xml"])
_LIST_SUFFIXES = frozenset([".txt", ".csv", ".tsv"])
_SECRET_NOUN = r"credentials?|creds|secrets?|passwords|passwd|htpasswd|(?:api|access|private)[ _-]?(?:keys?|tokens?)"
_CONFIG_NAME = re.compile(
    rf"^(?:id_(?:rsa|dsa|ecdsa|ed25519).*|tokens?|password|netrc|pgpass|shadow|kubeconfig)$"
    rf"|(?<![a-z])(?:{_SECRET_NOUN}|service[_-]?account)(?![a-z])"
)
_LIST_NAME = re.compile(rf"(?:.*[ _-])?(?:passwords|access[ _-]?keys|api[ _-]?keys?)|{_SECRET_NOUN}")
_KEY_MATERIAL = re.compile(
    # A header followed by a key body. Documentation that shows only the header does not match.
    r"PRIVATE KEY(?: BLOCK)?-----.{0,200}?[A-Za-z0-9+/]{40}|PuTTY-User-Key-File-[0-9]+: |AGE-SECRET-KEY-1[A-Z0-9]{50}",
    re.DOTALL,
)
_SECRET_ASSIGNMENT = re.compile(
    r"""(?:password|passwd|secret|(?:access|refresh|auth|api)[_-]?token|(?:api|secret|access|private)[_-]?key)["']?"""
    r"""[ \t]*[:=][ \t]*["']?(?=[^\s"']{0,200}[0-9])[^\s"'$<{][^\s"']{7}""",
    re.IGNORECASE,
)


def has_credential_name(path: str) -> bool:
    """Whether `path` is named like a key or credential file. Prose formats, as in `secrets.md`, never match."""
    file = PurePath(path.lower())
    if file.suffix in _CONFIG_SUFFIXES:
        return bool(_CONFIG_NAME.search(file.stem))
    return file.suffix in _KEY_SUFFIXES or (file.suffix in _LIST_SUFFIXES and bool(_LIST_NAME.fullmatch(file.stem)))


def contains_credentials(path: str, text: str) -> bool:
    """Whether `text` holds a private key or, if `path` is a configuration file, a literal password or token."""
    is_config = PurePath(path).suffix.lower() in _CONFIG_SUFFIXES
    return bool(_KEY_MATERIAL.search(text) or (is_config and _SECRET_ASSIGNMENT.search(text)))
