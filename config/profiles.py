"""Expert profiles: the built-in five, and those in the agents folder."""

from pathlib import Path

from pydantic import ValidationError

from ..state.errors import Refused
from ..state.experts import ExpertProfile
from .yamlfile import format_validation_error, read_mapping

BUILT_IN_PROFILES = [
    ExpertProfile(
        name="architect",
        description="Weighs structure, interfaces and long-term trade-offs.",
        use_cases=["architecture", "design", "system structure", "migration", "scaling", "planning", "trade-offs"],
        system_prompt="Propose the structure you would choose, and name its main trade-off.",
    ),
    ExpertProfile(
        name="critic",
        description="Looks for flaws, risks and weak assumptions.",
        use_cases=["risks", "critique", "failure modes", "security", "weaknesses", "review"],
        system_prompt="Argue against the obvious choice. Name the biggest risks and the weakest assumption.",
    ),
    ExpertProfile(
        name="explorer",
        description="Finds alternatives and open questions.",
        use_cases=["alternatives", "options", "ideas", "brainstorming", "comparison", "discovery"],
        system_prompt="Suggest alternatives that others would overlook, and say what should be found out first.",
    ),
    ExpertProfile(
        name="generalist",
        description="Gives balanced, practical advice on any subject.",
        system_prompt="Give a practical recommendation and your reason for it.",
    ),
    ExpertProfile(
        name="verifier",
        description="Separates what is established from what is assumed.",
        use_cases=["verification", "testing", "evidence", "accuracy", "correctness", "validation"],
        system_prompt="Say which points are established, which are only assumed, and how to test them.",
    ),
]


def load_profiles(root: Path) -> tuple[list[ExpertProfile], list[str]]:
    """By name, with a warning for each that was skipped. A user's profile replaces a built-in of its name."""
    user_profiles: dict[str, ExpertProfile] = {}
    warnings = []
    root = root.expanduser()
    for path in sorted(root.glob("agents/*/agent.yaml")) or sorted(root.glob("*/agent.yaml")):
        try:
            values = {key: value for key, value in read_mapping(path).items() if value not in (None, "")}
            profile = ExpertProfile.model_validate({"name": path.parent.name, **values})
            if user_profiles.setdefault(profile.name.casefold(), profile) is not profile:
                raise Refused(f"the name {profile.name} is taken.")
        except (Refused, ValidationError) as error:
            cause = format_validation_error(error) if isinstance(error, ValidationError) else error
            warnings.append(f"Skipped the profile {path.parent.name}: {cause}")
    profiles = {profile.name: profile for profile in BUILT_IN_PROFILES} | user_profiles
    return [profiles[name] for name in sorted(profiles)], warnings
