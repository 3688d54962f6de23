"""Tells budgets and prices how to find what belongs to higher layers."""

from agents.models import Agent, AgentVersion
from tenants.budgets.actions import FINDERS
from tools.registry.models import Tool

FINDERS["agent"] = lambda name: Agent.objects.filter(name=name).first()
FINDERS["version"] = lambda reference: AgentVersion.find(AgentVersion.objects.all(), reference)
FINDERS["tool"] = lambda name: Tool.objects.filter(name=name).first()
