from typing import Literal

from reins.core.specs import Name, Spec
from tools.registry.transports.base import HeaderName


class Auth(Spec):
    secret: Name
    type: Literal["bearer", "basic", "api_key"] = "bearer"  # for basic, the secret is `user:password`
    header: HeaderName = "X-API-Key"  # for api_key
