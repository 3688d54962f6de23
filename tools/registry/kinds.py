from tenants.resources.actions import KINDS, Kind
from tools.registry.actions import save_tool
from tools.registry.advice import warnings

KINDS["Tool"] = Kind(save_tool, order=20, advice=lambda spec: warnings(spec.description))
