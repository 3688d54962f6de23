from typing import Any

from drf_spectacular.openapi import AutoSchema

from reins.core.api import ProblemDetailsSerializer


class Schema(AutoSchema):
    """Adds the problem details that any call may answer with."""

    def get_operation(self, *args: Any, **kwargs: Any) -> dict[str, Any] | None:
        operation = super().get_operation(*args, **kwargs)
        if operation:
            problem = self.resolve_serializer(ProblemDetailsSerializer(), "response")
            content = {"application/problem+json": {"schema": problem.ref}}
            operation["responses"]["4XX"] = {"description": "The cause, and the fields at fault.", "content": content}
        return operation
