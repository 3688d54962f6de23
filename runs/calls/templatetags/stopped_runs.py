from django import template

from runs.calls.actions import stopped_by

register = template.Library()
register.simple_tag(stopped_by)
