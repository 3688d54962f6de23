import redis
from django.db import DatabaseError
from django.http import HttpRequest, JsonResponse

from reins.core import valkey
from reins.core.db.scope import rows
from runs.tasks import HEARTBEAT


def readyz(request: HttpRequest) -> JsonResponse:
    ready = dict.fromkeys(("database", "broker", "worker"), False)
    try:
        ready["database"] = bool(rows("SELECT 1"))
        ready["worker"] = bool(valkey.client().exists(HEARTBEAT))
        ready["broker"] = True
    except (DatabaseError, redis.RedisError):
        pass
    return JsonResponse(ready, status=200 if all(ready.values()) else 503)
