from evals.gates.actions import save_gate
from tenants.resources.actions import KINDS, Kind

KINDS["Gate"] = Kind(save_gate, order=50)
