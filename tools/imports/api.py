from typing import Any

from django.db.models import Model
from drf_spectacular.utils import extend_schema
from rest_framework import parsers, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from reins.core.api import Body
from reins.core.documents import MAX_BYTES
from reins.core.errors import Invalid
from tenants.api.base import Api
from tools.imports.actions import Imported, Report, Skipped, import_tools
from tools.imports.forms import PREFIX, SECRET


class ToolImportSerializer(Body):
    file = serializers.FileField(help_text="Swagger 2, or OpenAPI 3.0 or 3.1, as JSON or YAML.")
    base_url = serializers.CharField(
        max_length=1000, default="", allow_blank=True, help_text="Replaces the document's host, and its path if given."
    )
    dry_run = serializers.BooleanField(default=False, help_text="Only report what would be saved.")
    secret = serializers.CharField(
        default="", allow_blank=True, validators=[SECRET], help_text="The name of the secret that holds the credential."
    )
    prefix = serializers.CharField(default="", allow_blank=True, validators=[PREFIX], help_text="Starts each name.")
    project = serializers.CharField(max_length=200, default="", allow_blank=True, help_text="Where new tools go.")
    operations = serializers.ListField(
        child=serializers.CharField(allow_blank=True),
        default=list,
        help_text="Operation ids, tool names or `GET /path`. By default, all.",
    )
    replace = serializers.BooleanField(default=False, help_text="Take names that belong to different tools.")


class ImportedToolSerializer(serializers.Serializer[Imported]):
    name = serializers.CharField()
    version_id = serializers.UUIDField(allow_null=True, help_text="Null where a dry run would save a version.")
    input = serializers.JSONField(help_text="The JSON Schema that the model sees.")
    operation = serializers.CharField()
    result = serializers.ChoiceField(["created", "updated", "unchanged"])
    description = serializers.CharField()
    effect = serializers.CharField()
    url = serializers.CharField()
    notes = serializers.ListField(child=serializers.CharField())


class SkippedOperationSerializer(serializers.Serializer[Skipped]):
    operation = serializers.CharField()
    reason = serializers.CharField()


class ToolImportReportSerializer(serializers.Serializer[Report]):
    tools = ImportedToolSerializer(many=True)
    skipped = SkippedOperationSerializer(many=True)


class ToolImport(Api[Model]):
    parser_classes = [parsers.MultiPartParser]

    @extend_schema(
        operation_id="tools_import", request=ToolImportSerializer, responses={200: ToolImportReportSerializer}
    )
    def create(self, request: Request) -> Response:
        """Make a tool of each operation in an API description. One that cannot be a tool is listed with the reason."""
        if "dry_run" in request.query_params:  # where `apply` takes it; ignoring it would save
            raise Invalid.at("dry_run", "Send this as a form field, beside the file.")
        fields: dict[str, Any] = self.body(ToolImportSerializer)
        report = import_tools(fields.pop("file").read(MAX_BYTES + 1), **fields, actor=self.actor)
        return Response(ToolImportReportSerializer(report).data)
