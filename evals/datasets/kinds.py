from evals.datasets.actions import save_dataset
from tenants.resources.actions import KINDS, Kind

KINDS["Dataset"] = Kind(save_dataset, order=35)
