"""An admission in plain words."""

from ..state.experts import Admission


def format_bytes(count: int) -> str:
    return f"{count / 2**30:.1f} GiB"


def explain_admission(admission: Admission, selected: int) -> list[str]:
    a = admission
    if not a.needed_bytes:
        memory = "No more memory is needed on this machine."
    else:
        free = (
            "how much is free is unknown" if a.available_bytes is None else f"{format_bytes(a.available_bytes)} is free"
        )
        memory = f"The models need about {format_bytes(a.needed_bytes)} more memory; {free}."
    pace = (
        "They run one at a time."
        if a.concurrency == 1
        else f"Up to {a.concurrency} run at once: {a.shared_concurrency} per model, {a.distinct_concurrency} model(s)."
    )
    limit = f"Bottleneck: {a.bottleneck}. {a.advice}".strip()
    return [f"{a.fan_out} of {selected} selected experts are admitted.", memory, *([pace] if a.fan_out else []), limit]
