from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from reins.core.api import Body
from tenants.models import Environment
from tenants.resources.api import ResourceSerializer
from tools.knowledge.models import Document, State
from tools.knowledge.search import MOST_QUERY_CHARACTERS, MOST_RESULTS

MOST_NAMES = 500
LARGEST = 2**31 - 1


def _names(**options: Any) -> serializers.ListField:
    return serializers.ListField(child=serializers.CharField(max_length=300), max_length=MOST_NAMES, **options)


class KnowledgeBaseSerializer(ResourceSerializer):
    status = serializers.ChoiceField(State.choices, help_text="`failed` only if no document could be indexed.")
    documents = serializers.IntegerField(source="document_count")
    failed = serializers.IntegerField(source="failed_count", help_text="Their reasons are under `uploads`.")
    version = serializers.IntegerField(help_text="The newest published one.")
    unpublished = serializers.BooleanField()


class KnowledgeUploadSerializer(serializers.Serializer[Any]):
    id = serializers.UUIDField()
    name = serializers.CharField()
    origin = serializers.CharField(source="source")
    state = serializers.ChoiceField(State.choices)
    error = serializers.CharField(allow_blank=True)
    done = serializers.IntegerField(help_text="Passages.")
    total = serializers.IntegerField()
    created_at = serializers.DateTimeField()


class KnowledgeBaseDetailSerializer(KnowledgeBaseSerializer):
    uploads = KnowledgeUploadSerializer(many=True, source="listed", help_text="The first 50 that wait or have failed.")


class DocumentAccessSerializer(Body):
    everyone = serializers.BooleanField(required=False, allow_null=True, help_text="The default if nobody is named.")
    people = _names(required=False, help_text="Email addresses.")
    groups = _names(required=False)
    end_users = _names(required=False)
    agents = _names(required=False, help_text="By default, any.")
    environments = serializers.ListField(child=serializers.ChoiceField(Environment.choices), required=False)


class KnowledgeFilesSerializer(DocumentAccessSerializer):
    file = serializers.ListField(child=serializers.FileField(allow_empty_file=True), min_length=1)


class KnowledgeUploadsSerializer(serializers.Serializer[Any]):
    uploads = KnowledgeUploadSerializer(many=True)


class ShownAccessSerializer(serializers.Serializer[Any]):
    everyone = serializers.BooleanField()
    people = _names()
    groups = _names()
    end_user_count = serializers.IntegerField()
    agents = _names()
    environments = _names()


class KnowledgeDocumentSerializer(serializers.Serializer[Any]):
    id = serializers.UUIDField()
    base_id = serializers.UUIDField()
    name = serializers.CharField()
    state = serializers.ChoiceField([*State.values, "revoked"])
    revision = serializers.IntegerField()
    origin = serializers.CharField(source="source", help_text="The file that it came from.")
    passages = serializers.IntegerField()
    changed_at = serializers.DateTimeField()
    access = serializers.SerializerMethodField(help_text="Null for those who cannot edit the base.")

    @extend_schema_field(ShownAccessSerializer(allow_null=True))
    def get_access(self, document: Document) -> Any:
        return self.context["access"].get(document.pk)


class KnowledgeRevisionSerializer(serializers.Serializer[Any]):
    number = serializers.IntegerField()
    hash = serializers.CharField()
    origin = serializers.CharField(source="source")
    size = serializers.IntegerField()
    author = serializers.CharField(allow_null=True)
    created_at = serializers.DateTimeField()


class KnowledgePlaceSerializer(serializers.Serializer[Any]):
    revision = serializers.IntegerField(required=False, min_value=1, max_value=LARGEST)
    start = serializers.IntegerField(default=0, min_value=0, max_value=LARGEST)


class KnowledgePassageSerializer(serializers.Serializer[Any]):
    page = serializers.IntegerField(allow_null=True)
    headings = _names()
    text = serializers.CharField()


class KnowledgeTextSerializer(serializers.Serializer[Any]):
    revision = serializers.IntegerField(source="revision.number")
    passages = KnowledgePassageSerializer(many=True)
    next_start = serializers.IntegerField(allow_null=True)


class KnowledgeQuerySerializer(Body):
    query = serializers.CharField(max_length=MOST_QUERY_CHARACTERS)
    top_k = serializers.IntegerField(default=10, min_value=1, max_value=MOST_RESULTS)
    version = serializers.IntegerField(
        required=False, min_value=1, max_value=LARGEST, help_text="By default, the newest indexed content."
    )
    agent = serializers.CharField(required=False, max_length=64, help_text="Only what this agent may use.")
    environment = serializers.ChoiceField(Environment.choices, required=False)
    end_user = serializers.CharField(required=False, max_length=300, help_text="Search with their rights instead.")


class KnowledgeScoresSerializer(serializers.Serializer[Any]):
    keywords = serializers.FloatField()
    coverage = serializers.FloatField()
    similarity = serializers.FloatField(allow_null=True)
    fused = serializers.FloatField()
    reranked = serializers.FloatField(allow_null=True)


class KnowledgeHitSerializer(KnowledgePassageSerializer):
    document = serializers.CharField(help_text="The file's name, or the id given in JSON Lines.")
    document_id = serializers.UUIDField()
    revision = serializers.IntegerField()
    before = serializers.CharField(allow_blank=True)
    after = serializers.CharField(allow_blank=True)
    score = serializers.FloatField()
    scores = KnowledgeScoresSerializer()
    good = serializers.BooleanField(help_text="Whether an agent would be given it as evidence.")


class KnowledgeFoundSerializer(serializers.Serializer[Any]):
    results = KnowledgeHitSerializer(many=True)
    cached = serializers.BooleanField()
    notes = _names(help_text="The stages that had to be left out, and why.")


class KnowledgeSpanSerializer(serializers.Serializer[Any]):
    version = serializers.IntegerField(required=False, min_value=1, help_text="By default, what is unpublished.")
    since = serializers.IntegerField(required=False, min_value=1, help_text="By default, the version before.")


class KnowledgeChangeSerializer(serializers.Serializer[Any]):
    document_id = serializers.UUIDField()
    document = serializers.CharField()
    before = serializers.IntegerField(allow_null=True)
    after = serializers.IntegerField()
    passages_added = serializers.IntegerField()
    passages_removed = serializers.IntegerField()
    passages_kept = serializers.IntegerField()


class KnowledgeChangesSerializer(serializers.Serializer[Any]):
    changes = KnowledgeChangeSerializer(many=True, help_text="The first 500, by name.")


class KnowledgeDependentSerializer(serializers.Serializer[Any]):
    agent_id = serializers.UUIDField(source="version.resource_id")
    version = serializers.CharField()
    index_version = serializers.IntegerField()
    behind = serializers.BooleanField()
    environments = _names()


class KnowledgeDependentsSerializer(serializers.Serializer[Any]):
    agents = KnowledgeDependentSerializer(many=True)
