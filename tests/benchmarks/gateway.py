"""Client CPU for one streamed call of 50 chunks: `python -m tests.benchmarks.gateway`."""

import multiprocessing
import statistics
import tempfile
import time
from pathlib import Path

import openai

from tests.in_process import set_up_django
from tests.servers import ModelServer, say

TEXT = " ".join(["word"] * 47)  # with the role, the finish reason and the usage, 50 chunks
CALLS, ROUNDS = 100, 7


def serve(pipe):
    with ModelServer(say(TEXT)) as server:
        pipe.send((server.url, server.host))
        pipe.recv()


def cpu_ms(call):
    began = time.process_time()
    for _ in range(CALLS):
        assert call() == TEXT
    return (time.process_time() - began) * 1000 / CALLS


def compare(url, host):
    from tools.llm import gateway
    from tools.llm.messages import Prompt, User
    from tools.llm.spec import ModelSpec

    spec = ModelSpec(base_url=url, model="m")
    client = openai.OpenAI(base_url=url, api_key="key", http_client=openai.DefaultHttpxClient(trust_env=False))

    def ours():
        prompt = Prompt("", [User("Hi")])
        return gateway.complete(spec, prompt, api_key="key", on_text=[].append, allow=[host]).message.text

    def theirs():
        chunks = client.chat.completions.create(
            model="m", messages=[{"role": "user", "content": "Hi"}], stream=True, stream_options={"include_usage": True}
        )
        return "".join(choice.delta.content or "" for chunk in chunks for choice in chunk.choices)

    # Interleaved, so that a slow minute falls on both alike. The first round warms up.
    rounds = [(cpu_ms(ours), cpu_ms(theirs)) for _ in range(ROUNDS + 1)][1:]
    return map(statistics.median, zip(*rounds, strict=True))


def main():
    near, far = multiprocessing.Pipe()
    multiprocessing.Process(target=serve, args=(far,), daemon=True).start()
    with tempfile.TemporaryDirectory() as home:
        set_up_django(Path(home), {})
        ours, theirs = compare(*near.recv())
    print(f"gateway {ours:.2f} ms, openai {openai.__version__} {theirs:.2f} ms, ratio {ours / theirs:.2f}")


if __name__ == "__main__":
    main()
