from tenants.resources.actions import KINDS, Kind
from tools.llm.actions import save_model

KINDS["Model"] = Kind(save_model, order=10)
