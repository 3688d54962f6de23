from agents.actions import save_agent
from tenants.resources.actions import KINDS, Kind

KINDS["Agent"] = Kind(save_agent, order=30)
