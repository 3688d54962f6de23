import os

import platformdirs

from reins.site.settings.base import HOME

KNOWLEDGE_FILES = HOME / "knowledge"
KNOWLEDGE_MODEL_CACHE = platformdirs.user_cache_path("reins") / "models"
KNOWLEDGE_THREADS = int(os.environ.get("REINS_EMBEDDING_THREADS", "1"))
KNOWLEDGE_PARSE_SECONDS = float(os.environ.get("REINS_PARSE_SECONDS", "120"))

# `NAME` or `NAME=FOLDER`. Only the operator chooses what this machine downloads and runs, never a tenant.
_models = [item.strip().partition("=") for item in os.environ.get("REINS_LOCAL_MODELS", "").split(",") if item.strip()]
KNOWLEDGE_MODEL_FOLDERS = {name: folder for name, _, folder in _models}
