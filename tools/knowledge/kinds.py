from tenants.resources.actions import KINDS, Kind
from tools.knowledge.publishing import save_base

KINDS["KnowledgeBase"] = Kind(save_base, order=25)
