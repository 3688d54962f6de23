from typing import Any

from django import template

from runs.models import Run
from runs.sources import citations_of
from tenants.actors import Actor
from tools.knowledge.models import Document

register = template.Library()


@register.inclusion_tag("runs/sources.html")
def run_sources(run: Run, actor: Actor) -> dict[str, Any]:
    searches = run.events.filter(type="knowledge.searched").values_list("data", flat=True)
    hits = {hit["source"]: hit for data in searches for hit in data["hits"]}
    found = Document.objects.open_to(actor).filter(pk__in={hit["document_id"] for hit in hits.values()})
    documents = {str(each.pk): each for each in found}
    cited = {each.source: each for each in citations_of([run], actor)[run.pk]}
    lines = [
        hit | {"document": documents.get(hit["document_id"]), "cited": cited.get(key)} for key, hit in hits.items()
    ]
    return {"lines": lines}
