"""What is wrong with a flow, with each problem at its node."""

import ast
import re
from collections.abc import Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any

from django.utils.translation import gettext as _

from agents import nodes as n
from agents.flow_fields import TEMPLATES, absent_fields, closed
from agents.spec import MESSAGE_INPUT, AgentSpec
from reins.core.errors import Problem
from reins.core.masking import find
from reins.core.specs import schema_problems
from reins.core.templating import TemplateFault, expression_variables, variables

ERROR_CHOICES = ("hold", "fail", "skip")
RESERVED = {"input", "secret", "sent", "item", "index", *ERROR_CHOICES}
MAY_READ_SECRETS = (n.ToolNode, n.CodeNode, n.BranchNode, n.EndNode, n.AgentNode)
DEEPEST_NESTING = 8
SHARED_MAILBOX = re.compile(
    r"(?:support|help|helpdesk|info|contact|hello|sales|billing|service|orders|returns|privacy|security|no-?reply)@"
)
PUBLIC = re.compile(r"\{#-?\s*public:([^#]{0,1000})#\}")


def edges(node: n.Node) -> Iterator[tuple[str, str, bool]]:
    """The field, the node that it leads to, and whether this node has an output on the way there."""
    if isinstance(node, n.BranchNode):
        yield from ((f"cases[{index}].next", case.next, True) for index, case in enumerate(node.cases))
        yield "else", node.otherwise, True
    if node.next:
        yield "next", node.next, True
    if node.rejected:
        yield "rejected", node.rejected, False
    if node.on_error and node.on_error not in ERROR_CHOICES:
        yield "on_error", node.on_error, False


def _provides(name: str, node: n.Node) -> set[str]:
    inner = node.nodes.items() if isinstance(node, n.ParallelNode) else ()
    return {name}.union(*(_provides(*each) for each in inner))


def set_before(flow: n.Flow) -> dict[str, set[str]]:
    """For each node that can be reached, the outputs that every path to it has set."""
    known: dict[str, set[str]] = {flow.start: set()}
    waiting = [flow.start]
    while waiting:
        name = waiting.pop()
        for _field, target, has_output in edges(flow.nodes[name]):
            arriving = known[name] | (_provides(name, flow.nodes[name]) if has_output else set())
            if target in flow.nodes and (target not in known or not known[target] <= arriving):
                known[target] = known.get(target, arriving) & arriving
                waiting.append(target)
    return known


def _output_schema(node: n.Node) -> Any:
    if isinstance(node, n.LlmNode) and node.output and "properties" in node.output:
        return {"additionalProperties": False} | node.output  # a model is asked for nothing else
    if isinstance(node, n.ApprovalNode):
        return node.form or closed({})
    if isinstance(node, n.ForEachNode):
        return closed({"results": {}})
    return node.output if isinstance(node, n.CodeNode) else None


def _derives_from(node: n.Node | None) -> set[str]:
    """The secret fields that may be in its output. A tool's echo is followed by value, when the run is under way."""
    if isinstance(node, n.ForEachNode):
        return {name for _path, _name, inner in n.walk(node.nodes) for name in _derives_from(inner)}
    return set(node.reads_secret) if isinstance(node, n.CodeNode | n.AgentNode) else set()


def _private_data(text: str) -> Iterator[str]:
    public = {each.canonical for declared in PUBLIC.findall(text) for each in find(declared)}
    for each in {each.canonical: each for each in find(text)}.values():
        if each.kind == "credential":
            yield _("This holds a credential, which would be stored and sent to the model.")
        elif each.kind not in ("email", "phone", "iban"):
            yield _("This holds personal data (%(value)s). Pass it as input.") % {"value": each.masked}
        elif each.canonical not in public and not SHARED_MAILBOX.match(each.canonical):
            message = _(
                "This holds what may be personal data (%(value)s). Pass it as input or, if it is your organisation's "
                "own, say so in the same text: `{# public: THE VALUE #}`."
            )
            yield message % {"value": each.masked}


class FlowChecks:
    def __init__(self, spec: AgentSpec) -> None:
        self.spec, self.flow = spec, spec.graph
        self.found: list[Problem] = []
        self.nodes = {name: node for _path, name, node in n.walk(self.flow.nodes)}
        self.schemas = {name: _output_schema(node) for name, node in self.nodes.items()}
        self.schemas["input"] = spec.input or MESSAGE_INPUT

    def report(self, path: str, field: str, message: str) -> None:
        # A simple agent's one node has its fields at the top of the document.
        self.found.append(Problem(f"{path}.{field}".strip(".") if self.spec.flow else field, message))

    def problems(self) -> list[Problem]:
        flow = self.flow
        if flow.start not in flow.nodes:
            return [Problem("flow.start", _("There is no node named `%(name)s`.") % {"name": flow.start})]
        self._names()
        known = set_before(flow)
        for name, node in flow.nodes.items():
            path = f"flow.nodes.{name}"
            for field, target, _has_output in edges(node):
                if target not in flow.nodes:
                    self.report(path, field, _("There is no node named `%(name)s`.") % {"name": target})
            if node.needs:
                self.report(path, "needs", _("`needs` belongs inside a parallel or for_each node. Use `next` here."))
            may_be_skipped = node.when or node.optional or node.on_error == "skip"
            if may_be_skipped and not node.next:
                self.report(path, "next", _("A node that can be skipped needs a `next`, or the run has no result."))
            if name in known:
                self._node(path, name, node, known[name] | {"input", "sent"})
            else:
                self.report(path, "", _("Nothing leads to this node."))
        self._loops()
        return self.found

    def _names(self) -> None:
        taken = set(RESERVED)
        for path, name, _node in n.walk(self.flow.nodes):
            if name in taken:
                self.report(path, "", _("The name `%(name)s` is already in use.") % {"name": name})
            taken.add(name)
            if path.count(".nodes.") == DEEPEST_NESTING + 1:
                self.report(path, "", _("Nodes may be nested at most %(depth)d deep.") % {"depth": DEEPEST_NESTING})

    def _loops(self) -> None:
        # A bounded node stops a loop only if running out of visits does not lead straight back into it.
        graph = {
            name: [to for field, to, _ in edges(node) if not node.max_visits or field == "on_error"]
            + ([node.next] if node.max_visits and node.on_error == "skip" and node.next else [])
            for name, node in self.flow.nodes.items()
        }
        try:
            TopologicalSorter(graph).prepare()
        except CycleError as error:
            loop = error.args[1][::-1]
            message = _("The loop %(loop)s has no bound. Give one of its nodes `max_visits`.")
            self.report(f"flow.nodes.{loop[0]}", "", message % {"loop": " → ".join(loop)})

    def _reads(self, path: str, field: str, value: Any, node: n.Node, known: set[str], *, bare: bool = False) -> None:
        try:
            names = expression_variables(value) if bare else variables(value)
        except TemplateFault as fault:
            self.report(path, field, str(fault))
            return
        for name in sorted(names):
            source = self.nodes.get(name)
            if name not in known:
                messages = {"secret": _("To read `%(name)s`, list the fields under `reads_secret`.")}
                missing = _("`%(name)s` is not set on every path to here.") if source else _("`%(name)s` is unknown.")
                self.report(path, field, messages.get(name, missing) % {"name": name})
            elif not _derives_from(source) <= set(node.reads_secret):
                message = _("`%(name)s` derives from secret fields, which this node does not list in `reads_secret`.")
                self.report(path, field, message % {"name": name})

    def _node(self, path: str, name: str, node: n.Node, known: set[str]) -> None:
        self._secrets(path, node)
        known = known | ({"secret"} if node.reads_secret else set())
        if node.when:
            self._reads(path, "when", node.when, node, known, bare=True)
        self._reads(path, "with", node.given, node, known)
        if isinstance(node, n.Container):
            self._dag(path, node, known)
        known |= node.given.keys()
        for field in (*TEMPLATES, *(["output"] if isinstance(node, n.EndNode) else [])):
            self._reads(path, field, getattr(node, field, None), node, known)
        for field in ("input", "form", *([] if isinstance(node, n.EndNode) else ["output"])):
            for problem in schema_problems(getattr(node, field, None), field, must_be_object=True):
                self.report(path, problem.field, problem.message)
        self._particulars(path, name, node, known)
        declared = {"secret": closed(dict.fromkeys(node.reads_secret))} if node.reads_secret else {}
        for field, message in absent_fields(node, self.schemas | declared, self.spec.secret_fields):
            self.report(path, field, message)

    def _particulars(self, path: str, name: str, node: n.Node, known: set[str]) -> None:
        match node:
            case n.BranchNode():
                for index, case in enumerate(node.cases):
                    self._reads(path, f"cases[{index}].when", case.when, node, known, bare=True)
            case n.ToolNode(compensate=n.Compensation(arguments=arguments)):
                outside = known - {"item", "index"} - node.given.keys()
                self._reads(path, "compensate.arguments", arguments, node, outside | {name})
            case n.EndNode() if node.next:
                self.report(path, "next", _("An end node has no next."))
            case n.CodeNode():
                try:
                    ast.parse(node.code)
                except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
                    self.report(path, "code", str(error) or _("This is nested too deeply."))
            case n.LlmNode() if len({reference.partition("@")[0] for reference in node.tools}) < len(node.tools):
                self.report(path, "tools", _("A tool is listed twice."))

    def _secrets(self, path: str, node: n.Node) -> None:
        if node.reads_secret and not isinstance(node, MAY_READ_SECRETS):
            self.report(path, "reads_secret", _("Only tool, code, agent, branch and end nodes may read secret fields."))
        for name in sorted(set(node.reads_secret) - self.spec.secret_fields):
            self.report(path, "reads_secret", _("`%(name)s` is not a secret field of `input`.") % {"name": name})
        for field in ("prompt", "message") if isinstance(node, n.LlmNode) else ():
            for message in _private_data(getattr(node, field) or ""):
                self.report(path, field, message)

    def _dag(self, path: str, container: n.Container, known: set[str]) -> None:
        try:
            order = container.order()
        except CycleError as error:
            message = _("These nodes need each other: %(loop)s.") % {"loop": " → ".join(error.args[1])}
            self.report(f"{path}.nodes.{error.args[1][0]}", "needs", message)
            return
        known = known | ({"item", "index"} if isinstance(container, n.ForEachNode) else set())
        after: dict[str, set[str]] = {}
        for name in order:
            node, here = container.nodes[name], f"{path}.nodes.{name}"
            self._inner_edges(here, node, container.nodes)
            before = known.union(*(after.get(need, ()) for need in node.needs))
            self._node(here, name, node, before)
            after[name] = before | _provides(name, node)

    def _inner_edges(self, path: str, node: n.Node, siblings: Mapping[str, n.Node]) -> None:
        for need in node.needs:
            if need not in siblings:
                self.report(path, "needs", _("There is no node named `%(name)s` beside this one.") % {"name": need})
        for field, _target, _has_output in edges(node):
            self.report(path, field, _("Inside a parallel or for_each node, use `needs` and `when` in place of edges."))
        if isinstance(node, n.EndNode) or node.max_visits:
            self.report(path, "", _("`end` and `max_visits` belong at the top of the flow."))
