"""What pages call the stages, checks and outcomes."""

from typing import Literal

from django.utils.translation import gettext_lazy as _

STAGES = {"input": _("Input"), "tool_result": _("Tool result"), "retrieved": _("Retrieved text"), "output": _("Output")}
CHECKS = {
    "injection": _("Injection"),
    "topic": _("Blocked topic"),
    "pattern": _("Pattern"),
    "personal_data": _("Personal data"),
    "prompt_leak": _("Leak of the prompt"),
    "secret_leak": _("Leak of a secret"),
    "judge": _("Judge"),
}
ACTIONS = {"flag": _("Flag"), "mask": _("Mask"), "hand_over": _("Hand over"), "block": _("Block")}
OUTCOMES = {
    "pass": _("Passed"),
    "flag": _("Flagged"),
    "mask": _("Masked"),
    "hand_over": _("Handed over"),
    "block": _("Blocked"),
}
TONES: dict[str, Literal["green", "yellow", "blue", "red"]] = {
    "pass": "green",
    "flag": "yellow",
    "mask": "blue",
    "hand_over": "yellow",
    "block": "red",
}
