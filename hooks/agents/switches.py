"""Recognising the `NAME=value` settings with which a push skips our pre-push hook."""

import os
import re

_LIST_WITH_OUR_HOOK = r"(.*,)?\s*landed[\w.-]*\s*(,.*)?"
_MANAGER_SWITCHES = {
    "husky": "HUSKY=0",
    "lefthook": f"LEFTHOOK=(0|false)|LEFTHOOK_EXCLUDE={_LIST_WITH_OUR_HOOK}",
    "pre-commit": f"SKIP={_LIST_WITH_OUR_HOOK}",
    "prek": f"(PREK_)?SKIP={_LIST_WITH_OUR_HOOK}",
}
_HOOK_KEY = r"(?i:core\.hookspath|hook\.landed[^=]*)"
_GIT_SWITCHES = (
    rf"(--config-env=)?{_HOOK_KEY}=.*",
    rf"GIT_CONFIG_KEY_\d+={_HOOK_KEY}",
    rf"GIT_CONFIG_PARAMETERS=.*{_HOOK_KEY}.*",
)


def skips_our_hook(setting: str) -> bool:
    """Return whether a `NAME=value` variable or git setting can skip our pre-push."""
    switches = (*_GIT_SWITCHES, *_MANAGER_SWITCHES.values())
    return any(re.fullmatch(switch, setting) for switch in switches)


def is_off_in_environment(manager: str) -> bool:
    """Return whether our environment tells this hook manager to skip our hook."""
    settings = map("=".join, os.environ.items())
    return any(re.fullmatch(_MANAGER_SWITCHES[manager], each) for each in settings)
