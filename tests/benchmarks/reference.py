"""The reference run: classify, then a tool loop with two look-ups. That is 4 model calls and 2 tool calls.

Run as a module, this is the zero-latency model and shop. Its answers are computed once, so that it takes little of
the CPU that is being measured.
"""

import asyncio
import json
import sys

import httptools
import uvloop

MESSAGE = "Where are my orders A-1042 and A-1043? Call me on +1 415 555 2671."
ANSWER = " ".join(["Both of your orders have shipped and should arrive soon."] * 5)
INTENT = {"type": "object", "properties": {"intent": {"enum": ["order", "other"]}}, "required": ["intent"]}
ARGUMENTS = {"type": "object", "properties": {"order_id": {"type": "string"}}, "required": ["order_id"]}
ORDER = {"status": "shipped", "total": 80.5, "items": ["Kettle", "Teapot"], "email": "ann@example.com"}


def documents(url, *, stream):
    nodes = {
        "classify": {"type": "llm", "prompt": "Say what the customer wants.", "output": INTENT, "next": "answer"},
        "answer": {
            "type": "llm",
            "prompt": "Help with this {{ classify.intent }} question.",
            "tools": ["lookup_order"],
        },
    }
    price = {"input": 1, "output": 4}
    return [
        {"kind": "Model", "name": "default", "base_url": f"{url}/v1", "model": "m", "stream": stream, "price": price},
        {
            "kind": "Tool",
            "name": "lookup_order",
            "description": "Returns an order's status and total.",
            "effect": "read",
            "http": {"method": "GET", "url": url + "/orders/{order_id}"},
            "input": ARGUMENTS,
        },
        {"kind": "Agent", "name": "reference", "model": "default", "flow": {"start": "classify", "nodes": nodes}},
    ]


def _response(body, kind="application/json"):
    return f"HTTP/1.1 200 OK\r\nContent-Type: {kind}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()


def _completion(text="", order=None):
    """Whole, and streamed a word at a time."""
    head = {"id": "c", "created": 0, "model": "m"}
    usage = {"prompt_tokens": 200, "completion_tokens": 50, "total_tokens": 250}
    function = {"name": "lookup_order", "arguments": json.dumps({"order_id": order})}
    calls = {"tool_calls": [{"index": 0, "id": f"call_{order}", "type": "function", "function": function}]}
    finish = "tool_calls" if order else "stop"
    message = {"role": "assistant", "content": text} | (calls if order else {})
    whole = head | {"object": "chat.completion", "choices": [{"index": 0, "message": message, "finish_reason": finish}]}
    deltas = [calls] if order else [{"content": " " * bool(i) + word} for i, word in enumerate(text.split(" "))]
    choices = [[{"index": 0, "delta": {"role": "assistant"} | delta}] for delta in deltas]
    chunks = [{"choices": each} for each in [*choices, [{"index": 0, "delta": {}, "finish_reason": finish}]]]
    chunks.append({"choices": [], "usage": usage})
    events = "".join(f"data: {json.dumps(head | {'object': 'chat.completion.chunk'} | each)}\n\n" for each in chunks)
    return _response(json.dumps(whole | {"usage": usage})), _response(events + "data: [DONE]\n\n", "text/event-stream")


CLASSIFIED = _completion('{"intent": "order"}')
TURNS = [_completion(order="A-1042"), _completion(order="A-1043"), _completion(ANSWER)]
LOOKED_UP = _response(json.dumps(ORDER))


class Connection(asyncio.Protocol):
    def connection_made(self, transport):
        self.transport, self.parser, self.body = transport, httptools.HttpRequestParser(self), b""

    def data_received(self, data):
        self.parser.feed_data(data)

    def on_body(self, body):
        self.body += body

    def on_message_complete(self):
        body, self.body = self.body.replace(b" ", b""), b""
        forms = TURNS[body.count(b'"tool_call_id"')] if b'"tools"' in body else CLASSIFIED
        self.transport.write(forms[b'"stream":true' in body] if body else LOOKED_UP)


async def serve(port):
    server = await asyncio.get_running_loop().create_server(Connection, "127.0.0.1", port, backlog=1024)
    await server.serve_forever()


if __name__ == "__main__":
    uvloop.run(serve(int(sys.argv[1])))
