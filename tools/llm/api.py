from tenants.resources.api import ResourceApi, ResourceSerializer
from tools.llm.models import LanguageModel


class Models(ResourceApi):
    queryset = LanguageModel.objects.all()
    serializer_class = ResourceSerializer
