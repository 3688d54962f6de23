from tenants.resources.actions import KINDS, Kind
from tools.guardrails.actions import save_guardrail

KINDS["Guardrail"] = Kind(save_guardrail, order=15)
