from django.urls import URLPattern, URLResolver, include, path

pages: list[URLPattern | URLResolver] = [path("accounts/", include("allauth.urls"))]
api: list[URLPattern | URLResolver] = []
