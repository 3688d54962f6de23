from django.urls import path
from django.utils.translation import gettext_lazy as _

from reins.core import menu
from tenants.api.base import routes
from tenants.roles import Permission
from tools.knowledge import views
from tools.knowledge.api import KnowledgeBases, KnowledgeDocuments, KnowledgeUploads

pages = [
    path("knowledge", views.BaseList.as_view(), name="knowledge-bases"),
    path("knowledge/new", views.NewBase.as_view(), name="knowledge-new"),
    path("knowledge/<uuid:pk>", views.Documents.as_view(), name="knowledge-base"),
    path("knowledge/<uuid:pk>/settings", views.Settings.as_view(), name="knowledge-settings"),
    path("knowledge/<uuid:pk>/upload", views.UploadFiles.as_view(), name="knowledge-upload"),
    path("knowledge/<uuid:pk>/search", views.Console.as_view(), name="knowledge-search"),
    path("knowledge/<uuid:pk>/versions", views.Versions.as_view(), name="knowledge-versions"),
    path("knowledge/<uuid:pk>/publish", views.Publish.as_view(), name="knowledge-publish"),
    path("knowledge/documents/<uuid:pk>", views.DocumentPage.as_view(), name="knowledge-document"),
    path("knowledge/documents/<uuid:pk>/file", views.Download.as_view(), name="knowledge-document-file"),
    path("knowledge/documents/<uuid:pk>/access", views.DocumentAccess.as_view(), name="knowledge-document-access"),
    path("knowledge/documents/<uuid:pk>/revoke", views.Revoke.as_view(), name="knowledge-document-revoke"),
    path("knowledge/documents/<uuid:pk>/delete", views.Delete.as_view(), name="knowledge-document-delete"),
    path("knowledge/uploads/<uuid:pk>/retry", views.Retry.as_view(), name="knowledge-upload-retry"),
    path("knowledge/uploads/<uuid:pk>/remove", views.Remove.as_view(), name="knowledge-upload-remove"),
]
api = routes(knowledge_bases=KnowledgeBases, knowledge_documents=KnowledgeDocuments, knowledge_uploads=KnowledgeUploads)

menu.add(menu.Entry("build", 20, _("Knowledge"), "knowledge-bases", "book", Permission.VIEW_KNOWLEDGE))
