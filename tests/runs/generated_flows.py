"""Random flows, whose calls say by their address how the shop answers them."""

import random
from itertools import count

from tests.desk import agent_document, lookup_document, refund_document
from tests.runs.test_flows import code, end, flow
from tests.servers import Answer

LEAVES = ("read", "read", "write", "write", "keyed", "code", "approval", "agent", "llm", "refused", "down", "boom")


def shop_answer(request):
    mark = request.json["order_id"] if request.body else request.path
    return Answer(422, "No") if "refused" in mark else Answer(503) if "down" in mark else {"id": mark}


def other_documents(url):
    """Besides those of a desk. The helper's write carries the mark of the node that called it."""
    pay = {"type": "tool", "tool": "refund_order", "arguments": {"order_id": "{{ input.message }}", "amount": 1}}
    return [
        refund_document(url, name="keyed_refund", idempotency={"header": "Key"}),
        # Its failures add up over the trials, and an open breaker would make later ones wait.
        lookup_document(url, name="brittle_lookup", retries=1, breaker={"failures": 1000}),
        agent_document(name="helper", budget={"run_usd": 0.2}, **flow(pay=pay | {"on_error": "fail"})),
    ]


class Generator:
    def __init__(self, seed):
        self.random, self.numbers = random.Random(seed), count()
        self.races = False  # something fails beside other nodes, so how far those got depends on timing

    def leaf(self, mark, depth):
        kind = self.random.choice(LEAVES)
        tool = {"type": "tool", "arguments": {"order_id": f"{kind}-{mark}"}}
        write = tool | {"arguments": tool["arguments"] | {"amount": 1}}
        node = {
            "read": tool | {"tool": "lookup_order"},
            "write": write | {"tool": "refund_order"},
            "keyed": write | {"tool": "keyed_refund"},
            "code": code("{'id': mark}", {"mark": mark}),
            "approval": {"type": "approval", "message": mark},
            "agent": {"type": "agent", "agent": "helper", "with": {"message": mark}},
            "llm": {"type": "llm", "message": mark},
            "refused": write | {"tool": "refund_order"},
            "down": tool | {"tool": "brittle_lookup"},
            "boom": code("1 / 0"),
        }[kind]
        if kind in ("refused", "down", "boom"):
            node["on_error"] = self.random.choice(["skip", "skip", "fail", "hold"])
            self.races |= depth > 0 and node["on_error"] == "fail"
        if kind == "keyed" and self.random.random() < 0.5:
            undone = {"order_id": "undo-{{ sent.%s.order_id }}" % mark.partition("-")[0], "amount": 1}  # noqa: UP031
            node["compensate"] = {"tool": "keyed_refund", "arguments": undone}
        return node

    def node(self, name, suffix, depth):
        kind = self.random.choice(["leaf"] * (1 + 3 * depth) + ["parallel", "for_each"] * (depth < 2))
        if kind == "for_each" and "index" in suffix:
            kind = "parallel"  # an inner `index` would hide the outer, and marks would repeat
        if kind == "leaf":
            return self.leaf(f"{name}-{suffix}", depth)
        nodes = {}
        for _ in range(self.random.randint(2, 3) if kind == "parallel" else self.random.randint(1, 2)):
            inner = f"n{next(self.numbers)}"
            node = self.node(inner, suffix + "-{{ index }}" * (kind == "for_each"), depth + 1)
            node["needs"] = [each for each in nodes if self.random.random() < 0.4]
            nodes[inner] = node | ({"when": "false"} if self.random.random() < 0.15 else {})
        loop = {"items": [0, 1, 2][: self.random.randint(2, 3)], "concurrency": 2} if kind == "for_each" else {}
        handled = self.random.choice([{}, {}, {"on_error": "skip"}, {"on_error": "hold"}])
        return {"type": kind, "nodes": nodes} | loop | handled

    def agent(self):
        """`turn` differs each time round the loop, so no two visits make the same call."""
        nodes = {"turn": {"type": "tool", "tool": "lookup_order", "arguments": {"order_id": "turn"}, "next": "s0"}}
        last = self.random.randint(1, 2)
        for number in range(last + 1):
            node = self.node(f"s{number}", "{{ turn.number }}", 0)
            node |= {"next": f"s{number + 1}" if number < last else "route", "rejected": "declined"}
            nodes[f"s{number}"] = node | ({"on_error": "declined"} if self.random.random() < 0.2 else {})
        again = {"when": self.random.choice(["false", "false", "turn.number == 1"]), "next": "turn"}
        nodes["route"] = {"type": "branch", "cases": [again], "else": "done", "max_visits": 2}
        return flow(**nodes, done=end(turns="{{ turn.number }}"), declined=end(declined=True))
