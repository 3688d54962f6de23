from django.urls import path

from runs.memory import views
from runs.memory.api import Memories
from tenants.api.base import routes

pages = [
    path("memories", views.MemoryList.as_view(), name="memories"),
    path("memories/forget", views.ForgetEverything.as_view(), name="memories-forget"),
    path("memories/<uuid:pk>", views.Correct.as_view(), name="memory"),
    path("memories/<uuid:pk>/forget", views.Forget.as_view(), name="memory-forget"),
]
api = routes(memories=Memories)
