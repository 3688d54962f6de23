from evals.quality.checks import save_checks
from tenants.resources.actions import KINDS, Kind

KINDS["Checks"] = Kind(save_checks, order=50)
