"""Makes untrusted text safe to store and to show."""

import re

from . import limits
from .errors import Refused

_UNPRINTABLE = re.compile(
    "\x1b\\[[0-9;]*m|[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufeff\ufffe\uffff\u202a-\u202e\u2066-\u2069]"
)


def sanitize_text(text: str) -> str:
    """Without control characters, direction overrides, or the lone surrogates that no database stores."""
    return _UNPRINTABLE.sub(lambda match: " " if match[0] in "\x0b\x0c\x85" else "", text)


def truncate_bytes(text: str, max_bytes: int) -> str:
    """At most `size` bytes."""
    return text.encode()[:max_bytes].decode(errors="ignore")


def require_text(text: object, label: str) -> str:
    if isinstance(text, str) and len(text.encode(errors="replace")) > limits.TEXT_BYTES:
        raise Refused(f"The {label} is larger than {limits.TEXT_BYTES // limits.MB} MB. Give long text with --source.")
    if not isinstance(text, str) or not (text := sanitize_text(text).strip()):
        raise Refused(f"The {label} is empty.")
    return text
