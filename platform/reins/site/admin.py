"""Removes what libraries put in the admin: tokens, second factors and addresses would each be a way into an account."""

from importlib import import_module

from django.apps import apps
from django.contrib import admin

for _name in ("django.contrib.auth", "allauth.account", "allauth.mfa", "allauth.socialaccount"):
    import_module(f"{_name}.admin")

admin.site.unregister([model for model in apps.get_models() if admin.site.is_registered(model)])
admin.site.disable_action("delete_selected")
