import os
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import dj_database_url
import django_stubs_ext

from reins.site.home import Home

django_stubs_ext.monkeypatch()


def _listed(variable: str) -> list[str]:
    return [item.strip() for item in os.environ.get(variable, "").split(",") if item.strip()]


def _authority(url: str) -> str:
    parts = urlsplit(url)
    return parts.netloc if parts.port else f"{parts.netloc}:{443 if parts.scheme == 'https' else 80}"


_home = Home.from_environment()
HOME = _home.path
SECRET_KEY = _home.secret_key
MASTER_KEY_FILE = _home.master_key_file
DEBUG = False

PUBLIC_URL = os.environ.get("REINS_URL", "http://127.0.0.1:8000").rstrip("/")
DEMO_SHOP_URL = os.environ.get("REINS_DEMO_SHOP_URL", "")
DEMO_MODEL_URL = os.environ.get("REINS_MODEL_URL", "")
EGRESS_ALLOW = _listed("REINS_EGRESS_ALLOW") + [_authority(url) for url in (DEMO_MODEL_URL, DEMO_SHOP_URL) if url]

# Each has a `urls` module with `pages` and `api`.
OUR_APPS = [
    "evals.quality",
    "evals.releases",
    "evals.evaluations",
    "evals.gates",
    "evals.datasets",
    "runs.memory",
    "runs.batches",
    "runs.calls",
    "runs.console",
    "runs.recovery",
    "runs.rehearsals",
    "runs.retention",
    "runs",
    "agents",
    "tools.guardrails",
    "tools.knowledge",
    "tools.imports",
    "tools.mcp",
    "tools.credentials",
    "tools.registry",
    "tools.llm",
    "tenants.budgets",
    "tenants.resources",
    "tenants.support",
    "tenants.signin",
    "tenants.secrets",
    "tenants.audit",
    "tenants",
]
INSTALLED_APPS = [
    "reins.site",
    *OUR_APPS,
    "unfold",
    "unfold.contrib.simple_history",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.postgres",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "allauth.socialaccount",
    "allauth.socialaccount.providers.openid_connect",
    "channels",
    "django_filters",
    "django_htmx",
    "django_tables2",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "guardian",
    "rest_framework",
    "simple_history",
]
ROOT_URLCONF = "reins.site.urls"
APPEND_SLASH = False
DATA_UPLOAD_MAX_MEMORY_SIZE = 10_000_000
MOST_UPLOAD_BYTES = 60_000_000

_database = dj_database_url.parse(_home.database_url)
_database["OPTIONS"] = {
    **_database.get("OPTIONS", {}),
    "pool": {"min_size": 1, "max_size": int(os.environ.get("REINS_DATABASE_POOL", "10")), "timeout": 20},
    "prepare_threshold": 2,  # affects only the engine's statements: the ORM binds on the client
}
DATABASES = {"default": _database}
DATABASE_OWNER_URL = _home.database_owner_url
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
AUTH_USER_MODEL = "tenants.User"
ANONYMOUS_USER_NAME = None
# Grants are read through tenants.grants alone: guardian's backend would let every superuser through.
SILENCED_SYSTEM_CHECKS = ["guardian.W001"]

REDIS_URL = _home.redis_url
# Publishing ignores the database number, so two installations on one server need it in their names.
CHANNEL_PREFIX = "reins" if REDIS_URL.startswith("unix:") else f"reins{urlsplit(REDIS_URL).path.strip('/')}"
CHANNEL_LAYERS = {
    "default": {
        "BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer",
        "CONFIG": {"hosts": [{"address": REDIS_URL, "socket_timeout": None}], "prefix": CHANNEL_PREFIX},
    }
}
CACHES = {"default": {"BACKEND": "django.core.cache.backends.redis.RedisCache", "LOCATION": REDIS_URL}}

CELERY_BROKER_URL = REDIS_URL.replace("unix://", "redis+socket://").replace("?db=", "?virtual_host=")
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_TASK_DEFAULT_QUEUE = "runs"
CELERY_TASK_IGNORE_RESULT = True
CELERY_TASK_PUBLISH_RETRY = False  # the sweeper sends again
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_WORKER_PREFETCH_MULTIPLIER = 1

LEASE_SECONDS = float(os.environ.get("REINS_LEASE_SECONDS", "15"))

# `templates` sits beside the apps, in a checkout and in an installed wheel alike.
_tenants = find_spec("tenants")
_root = Path(_tenants.origin).parent.parent if _tenants and _tenants.origin else Path()
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_root / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]
FORM_RENDERER = "reins.core.forms.Renderer"
DJANGO_TABLES2_TEMPLATE = "components/table.html"
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True

LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English")]
TIME_ZONE = "UTC"

REST_FRAMEWORK: dict[str, Any] = {
    "DEFAULT_AUTHENTICATION_CLASSES": [],  # tenants.api.base.Api authenticates before it opens the tenant's scope
    "DEFAULT_PERMISSION_CLASSES": [],
    "DEFAULT_PARSER_CLASSES": ["reins.core.api.JsonParser"],
    "DEFAULT_RENDERER_CLASSES": ["reins.core.api.JsonRenderer"],
    "DEFAULT_PAGINATION_CLASS": "reins.core.api.Pages",
    "DEFAULT_FILTER_BACKENDS": ["django_filters.rest_framework.DjangoFilterBackend"],
    "DEFAULT_SCHEMA_CLASS": "reins.core.openapi.Schema",
    "UNAUTHENTICATED_USER": None,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Reins",
    "DESCRIPTION": "Build AI agents and run them under governance. The key decides the tenant.",
    "VERSION": "1",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "SERVE_INCLUDE_SCHEMA": False,
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "COMPONENT_SPLIT_REQUEST": True,
    "POSTPROCESSING_HOOKS": [],  # enums stay inline
    "SECURITY": [{"key": []}],
    "APPEND_COMPONENTS": {"securitySchemes": {"key": {"type": "http", "scheme": "bearer"}}},
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "masked": {
            "class": "reins.core.masking.MaskingFormatter",
            "format": "%(asctime)s %(levelname)s %(name)s %(message)s",
        }
    },
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "masked"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {"django": {"handlers": [], "level": "ERROR"}},
}
