"""Where Folkmoot keeps its data, and where the user's settings are."""

import os
from pathlib import Path

import platformdirs


def get_data_directory() -> Path:
    return Path(os.environ.get("FOLKMOOT_HOME") or platformdirs.user_data_dir("folkmoot", False)).expanduser().resolve()


def get_user_settings_path() -> Path:
    return platformdirs.user_config_path("folkmoot", False) / "config.yaml"
