from tenants.support.admin import limits, tenants

__all__ = ["limits", "tenants"]
