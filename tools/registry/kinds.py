from tenants.resources.actions import KINDS, Kind
from tools.registry.actions import save_tool

KINDS["Tool"] = Kind(save_tool, order=20)
