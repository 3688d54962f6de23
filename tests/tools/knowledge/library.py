"""A knowledge base driven through the API, with the indexer run in this process."""

from uuid import UUID

from django.core.files.uploadedfile import SimpleUploadedFile

from tools.knowledge.indexer import index_next
from tools.knowledge.search import Reader, retrieve


class Library:
    def __init__(self, cast, name="policies", **settings):
        """Without settings it searches by keywords alone, and needs no model."""
        self.cast, self.name = cast, name
        applied = cast.builder.apply({"kind": "KnowledgeBase", "name": name, **(settings or {"keywords_only": True})})
        self.id, self.first_version = applied[name]["id"], applied[name]["version_id"]
        self.path = f"/knowledge-bases/{self.id}"

    def send(self, files, *, by=None, expect=202, **rights):
        sent = [
            SimpleUploadedFile(name, data.encode() if isinstance(data, str) else data) for name, data in files.items()
        ]
        response = (by or self.cast.builder).client.post(f"/api/v1{self.path}/documents", {"file": sent, **rights})
        assert response.status_code == expect, response.content
        return response.json()

    def add(self, files, **rights):
        self.send(files, **rights)
        while index_next():
            pass

    def state(self):
        return self.cast.builder.get(self.path)

    def failures(self):
        return {each["name"]: each["error"] for each in self.state()["uploads"] if each["state"] == "failed"}

    def documents(self, by=None):
        return {each["name"]: each for each in (by or self.cast.builder).get(f"{self.path}/documents")["results"]}

    def document(self, name):
        return f"/knowledge-documents/{self.documents()[name]['id']}"

    def publish(self):
        return self.cast.builder.post(f"{self.path}/publish")["version_id"]

    def search(self, query, *, by=None, **options):
        return (by or self.cast.builder).post(f"{self.path}/search", {"query": query, **options})

    def found(self, query, **options):
        return [hit["document"] for hit in self.search(query, **options)["results"]]

    def evidence(self, version, query, reader=None, *, top_k=5, max_tokens=2000):
        return retrieve(
            self.cast.tenant.pk, [UUID(version)], query, reader or Reader(), top_k=top_k, max_tokens=max_tokens
        )
