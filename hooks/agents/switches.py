"""The settings with which a push passes our pre-push hook by, one `NAME=value` each."""

import os
import re

_NAMES_US = r"(.*,)?\s*landed[\w.-]*\s*(,.*)?"
_OF_MANAGERS = {
    "husky": "HUSKY=0",
    "lefthook": f"LEFTHOOK=(0|false)|LEFTHOOK_EXCLUDE={_NAMES_US}",
    "pre-commit": f"SKIP={_NAMES_US}",
    "prek": f"(PREK_)?SKIP={_NAMES_US}",
}
_KEY = r"(?i:core\.hookspath|hook\.landed[^=]*)"
_OF_GIT = (
    rf"(--config-env=)?{_KEY}=.*",
    rf"GIT_CONFIG_KEY_\d+={_KEY}",
    rf"GIT_CONFIG_PARAMETERS=.*{_KEY}.*",
)


def turns_off(setting: str) -> bool:
    switches = (*_OF_GIT, *_OF_MANAGERS.values())
    return any(re.fullmatch(switch, setting) for switch in switches)


def is_off(manager: str) -> bool:
    """In our own environment."""
    settings = map("=".join, os.environ.items())
    return any(re.fullmatch(_OF_MANAGERS[manager], each) for each in settings)
