"""E-mail messages and mailboxes, decoded, with their attachments."""

import email
import email.policy
import mimetypes
import re
from email.message import EmailMessage

from ...state import limits
from ...state.documents import DocumentParseError
from ..credentials import contains_credentials, has_credential_name
from . import READERS, get_extension, read_bytes
from .builder import DocumentBuilder
from .html import add_html
from .text import add_paragraphs, decode_text

_MBOX_SEPARATOR = re.compile(
    rb"^From (?:\S+ +\w{3},? [^\n]{0,60}[0-9]:[0-9]{2}[^\n]*|[^\n]*(?=\n[\w-]+: ))\n", re.MULTILINE
)
_SIGNATURE_TYPES = ("application/pgp-signature", "application/pkcs7-signature", "application/x-pkcs7-signature")
_ENCRYPTED_TYPES = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")


def read_eml(data: bytes, builder: DocumentBuilder) -> None:
    _add_message(email.message_from_bytes(_normalize_encoding(data), policy=email.policy.default), builder)


def read_mbox(data: bytes, builder: DocumentBuilder) -> None:
    preamble, *messages = _MBOX_SEPARATOR.split(_normalize_encoding(data))
    if preamble.strip():
        raise DocumentParseError("corrupt", 'it does not begin with the "From " line of a mailbox')
    for message in messages:
        read_eml(re.sub(rb"(?m)^>(>*From )", rb"\1", message), builder)
    builder.document.title = ""


def _normalize_encoding(data: bytes) -> bytes:
    """An editor may have saved the message with a byte order mark, or with carriage returns as line ends."""
    data = data if b"\n" in data else data.replace(b"\r", b"\n")
    return decode_text(data).encode() if data.startswith((b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff")) else data.lstrip()


def _add_message(message: EmailMessage, builder: DocumentBuilder) -> None:
    builder.add_heading(1, str(message["Subject"] or "(no subject)"))
    builder.add_text("; ".join(f"{name}: {message[name]}" for name in ("From", "To", "Cc", "Date") if message[name]))
    _add_part(message, builder)


def _add_part(part: EmailMessage, builder: DocumentBuilder) -> None:
    content_type, name = part.get_content_type(), part.get_filename() or ""
    if content_type in _ENCRYPTED_TYPES:
        builder.add_warning("password_protected", "a message in it is in an S/MIME or PGP envelope")
    elif part.is_multipart():
        children: list[EmailMessage] = part.get_payload()  # pyright: ignore[reportAssignmentType]
        if content_type == "multipart/alternative":
            # The last alternative is the richest: HTML keeps the tables and the strikethrough.
            readable = [c for c in children if c.is_multipart() or c.get_content_subtype() in ("plain", "html")]
            children = readable[-1:] + [child for child in children if child not in readable and child.get_filename()]
        for child in children:
            if content_type == "message/rfc822":
                with builder.nest_headings():
                    _add_message(child, builder)
            else:
                _add_part(child, builder)
    elif content_type in ("text/plain", "text/html") and not name:
        _add_body(part, builder)
    elif content_type not in _SIGNATURE_TYPES:
        _add_attachment(part, name or f"unnamed{mimetypes.guess_extension(content_type) or '.bin'}", builder)


def _get_content(part: EmailMessage) -> bytes:
    """The decoded payload. Text with a valid declared charset is converted to UTF-8."""
    payload = part.get_payload(decode=True)
    data = payload if isinstance(payload, bytes) else b""
    charset = part.get_content_charset() if part.get_content_maintype() == "text" else None
    try:
        return data.decode(charset).encode() if charset else data
    except LookupError, UnicodeError:
        return data


def _add_body(part: EmailMessage, builder: DocumentBuilder) -> None:
    text = decode_text(_get_content(part))
    if contains_credentials("body.txt", text):
        builder.add_warning("notice", "a message body that holds a private key was left out")
    elif part.get_content_subtype() == "html":
        with builder.nest_headings():
            add_html(text, builder)
    else:
        if str(part.get_param("format")).lower() == "flowed":
            text = re.sub(r"(?<!\n--) \n(?!\n)", "" if part.get_param("delsp") == "yes" else " ", text)
        add_paragraphs(text, builder)


def _add_attachment(part: EmailMessage, name: str, builder: DocumentBuilder) -> None:
    data, extension = _get_content(part), get_extension(name)
    if extension not in READERS or not extension:
        extension = (mimetypes.guess_extension(part.get_content_type()) or "").lstrip(".").replace(
            "bin", ""
        ) or extension
    is_inline_image = part.get_content_maintype() == "image" and part["Content-ID"] and not part.is_attachment()
    if is_inline_image and len(data) < 30_000:
        return  # A logo in a signature.
    if builder.attachment_depth >= limits.ATTACHMENT_DEPTH:
        builder.add_warning("too_large", f"attachment {name} is nested more than {limits.ATTACHMENT_DEPTH} levels deep")
        return
    if not (has_credential_name(name) or name.startswith(".")):
        attachment = read_bytes(data, extension, builder.tesseract, builder.attachment_depth + 1)
        if attachment.has_output_marker:
            builder.add_warning("notice", f"attachment {name} was left out: it is a result that Folkmoot wrote")
            return
        if not contains_credentials(name, "\n".join(block.verbatim or block.text for block in attachment.blocks)):
            builder.add_attachment(name, attachment)
            return
    builder.add_warning("notice", f"attachment {name} was left out as a private key, credential file or dotfile")
