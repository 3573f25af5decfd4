"""Rewords the hints in errors and warnings, which name commands and flags, for the app's own controls."""

import re

_HINTS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"(?:not finished)?(?:; )?(?:Then go|[Gg]o|Try again)(?: on)? with: folkmoot resume \S+", ""),
        (r"(?:List them with|See|Try again with): folkmoot .*", ""),
        (r"Add --yes to download it", "Allow the download when it is offered"),
        (r"add --yes to let Folkmoot (?:do|fetch) it", "allow the download when it is offered"),
        (r"Raise --max-tokens", "Raise the token budget under Options"),
        (r"Name at least one source, with --source", "Select at least one source"),
        (r"Give long text with --source", "Add long text as a source"),
        (r"with --model\b", "under Options"),
        (r"(?<= )--model\b", "model"),
        (r"To agree for this thread, add: --allow-cloud \S+", "Choose a local model."),
        (r"Thread [0-9a-f-]{36} is busy in another process.*", "This thread is running. Wait for it, or stop it."),
        (r"Thread [0-9a-f-]{36}", "This thread"),
    ]
]


def reword_hints(message: str) -> str:
    for pattern, replacement in _HINTS:
        message = pattern.sub(replacement, message)
    return message.strip()
