"""Finds personal data and credentials in text and JSON, and hides them."""

from reins.core.masking.found import HIDDEN, Found
from reins.core.masking.known import scrub
from reins.core.masking.prose import MaskingFormatter, find, mask, summary
from reins.core.masking.structured import find_json, mask_json

__all__ = ["HIDDEN", "Found", "MaskingFormatter", "find", "find_json", "mask", "mask_json", "scrub", "summary"]
