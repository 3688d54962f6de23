"""The reference run on LangGraph or DBOS. Runs in their own environment: `contender.py SYSTEM DATABASE_URL SERVER_URL`.

Each line of input is `MODE THREADS RUNS`, and is answered once those runs have committed. Both get the cheapest client
that there is, bare urllib3 without streaming, and do no policy, budget, masking or encryption.
"""

import json
import operator
import sys
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, TypedDict

import urllib3

SYSTEM, DATABASE_URL, SERVER_URL = sys.argv[1:]
OPENING = [{"role": "user", "content": "Where are my orders A-1042 and A-1043? Call me on +1 415 555 2671."}]
TOOLS = [{"type": "function", "function": {"name": "lookup_order", "parameters": {"type": "object"}}}]

pool = urllib3.PoolManager(maxsize=64)


def ask(messages, tools=None):
    body = {"model": "m", "messages": messages} | ({"tools": tools} if tools else {})
    return pool.request("POST", f"{SERVER_URL}/v1/chat/completions", json=body).json()["choices"][0]["message"]


def look_up(call):
    order = json.loads(call["function"]["arguments"])["order_id"]
    content = pool.request("GET", f"{SERVER_URL}/orders/{order}").data.decode()
    return {"role": "tool", "tool_call_id": call["id"], "content": content}


def in_threads(run, threads, runs):
    with ThreadPoolExecutor(threads) as executor:
        return list(executor.map(lambda _: run(), range(runs)))


def langgraph():
    from langgraph.checkpoint.postgres import PostgresSaver
    from langgraph.graph import END, START, StateGraph
    from psycopg_pool import ConnectionPool

    class State(TypedDict):
        intent: str
        messages: Annotated[list, operator.add]

    graph = StateGraph(State)
    graph.add_node("classify", lambda state: {"intent": ask(state["messages"])["content"]})
    graph.add_node("model", lambda state: {"messages": [ask(state["messages"], TOOLS)]})
    graph.add_node("tool", lambda state: {"messages": [look_up(state["messages"][-1]["tool_calls"][0])]})
    graph.add_edge(START, "classify").add_edge("classify", "model").add_edge("tool", "model")
    graph.add_conditional_edges("model", lambda state: "tool" if state["messages"][-1].get("tool_calls") else END)
    connections = ConnectionPool(DATABASE_URL, max_size=16, kwargs={"autocommit": True, "prepare_threshold": 0})
    PostgresSaver(connections).setup()
    local = threading.local()

    def run():
        # A saver holds a lock around each write, so every thread gets its own.
        if not hasattr(local, "app"):
            local.app = graph.compile(checkpointer=PostgresSaver(connections))
        config = {"configurable": {"thread_id": uuid.uuid4().hex}}
        return local.app.invoke({"messages": OPENING}, config, durability="sync")["messages"]

    return {"direct": lambda threads, runs: in_threads(run, threads, runs)}


def dbos():
    from dbos import DBOS

    DBOS(config={"name": "bench", "system_database_url": DATABASE_URL, "log_level": "ERROR", "enable_otlp": False})
    ask_step, look_up_step = DBOS.step()(ask), DBOS.step()(look_up)

    @DBOS.workflow()
    def run():
        messages = [*OPENING]
        ask_step(messages)
        while True:
            messages.append(ask_step(messages, TOOLS))
            if not messages[-1].get("tool_calls"):
                return messages
            messages.append(look_up_step(messages[-1]["tool_calls"][0]))

    DBOS.launch()

    def queued(threads, runs):
        queue = DBOS.register_queue(f"runs-{threads}", worker_concurrency=threads, polling_interval_sec=0.02)
        handles = [queue.enqueue(run) for _ in range(runs)]
        return [handle.get_result(polling_interval_sec=0.02) for handle in handles]

    return {"direct": lambda threads, runs: in_threads(run, threads, runs), "queued": queued}


modes = {"langgraph": langgraph, "dbos": dbos}[SYSTEM]()
for line in sys.stdin:
    mode, threads, runs = line.split()
    assert [len(messages) for messages in modes[mode](int(threads), int(runs))] == [6] * int(runs)
    print("done", flush=True)
