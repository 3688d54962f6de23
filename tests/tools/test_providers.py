import base64
import struct
import time
from decimal import Decimal

import openai
import pytest

from tests.servers import Answer, Service
from tools.llm import gateway, pricing
from tools.llm.messages import ModelError, Prompt, Usage, User
from tools.llm.spec import ModelSpec, Price

KEY = "test-key-0123456789"
HELLO = Prompt("", [User("Hi")])


def sdk(kind, **options):
    return kind(api_key=KEY, http_client=openai.DefaultHttpxClient(trust_env=False), **options)


def test_azure_requests_match_the_official_sdk():
    answer = {"choices": [{"message": {"content": "Hi"}, "finish_reason": "stop"}]}
    with Service(lambda request: answer) as server:
        url = f"{server.url}/openai/deployments/mine?api-version=2024-10-21"
        spec = ModelSpec(provider="azure", base_url=url, model="mine", stream=False)
        gateway.complete(spec, HELLO, api_key=KEY, allow=[server.host])
        sdk(openai.AzureOpenAI, azure_endpoint=server.url, api_version="2024-10-21").chat.completions.create(
            model="mine", messages=[{"role": "user", "content": "Hi"}], max_completion_tokens=1024
        )
    ours, theirs = ((each.target, each.json, each.headers["api-key"]) for each in server.requests)
    assert ours == theirs


def test_embeddings_match_the_official_sdk_and_come_back_in_order():
    packed = base64.b64encode(struct.pack("<2f", 0.5, -1)).decode()
    data = [{"index": 1, "embedding": [1, 2]}, {"index": 0, "embedding": packed}]
    with Service(lambda request: {"data": data, "usage": {"prompt_tokens": 7}}) as server:
        spec = ModelSpec(
            purpose="embedding", base_url=server.url, model="e", dimensions=2, classification="confidential"
        )
        answer = gateway.embed(spec, ["a", "b"], api_key=KEY, allow=[server.host])
        sdk(openai.OpenAI, base_url=server.url).embeddings.create(model="e", input=["a", "b"], dimensions=2)
        ours, theirs = ((each.target, each.json) for each in server.requests)
        with pytest.raises(ModelError, match="one item for each of the 3 texts"):
            gateway.embed(spec, ["a", "b", "4111 1111 1111 1111"], allow=[server.host])
        with pytest.raises(ModelError, match="`purpose` is embedding"):
            gateway.complete(spec, HELLO, allow=[server.host])
    assert answer == ([[0.5, -1], [1, 2]], Usage(7))
    assert ours == theirs
    assert b"4111 1111" not in server.requests[-1].body


def test_rerank_scores_follow_the_documents_and_missing_usage_is_estimated():
    results = [{"index": 1, "relevance_score": 0.9}, {"index": 0, "relevance_score": 0.1}]
    with Service(lambda request: {"results": results}) as server:
        spec = ModelSpec(purpose="rerank", base_url=server.url, model="r")
        scores, usage = gateway.rerank(spec, "tea", ["coffee", "green tea"], allow=[server.host])
    assert (scores, usage.estimated, server.requests[0].path) == ([0.1, 0.9], True, "/rerank")
    assert server.requests[0].json == {"model": "r", "query": "tea", "documents": ["coffee", "green tea"]}


def test_a_stream_that_keeps_producing_outlasts_the_silence_limit():
    def slowly():
        for _ in range(12):
            time.sleep(0.1)
            yield b'data: {"choices":[{"delta":{"content":"a"}}]}\n\n'
        yield b"data: [DONE]\n\n"

    with Service(lambda request: Answer(200, slowly(), {"Content-Type": "text/event-stream"})) as server:
        reply = gateway.complete(ModelSpec(base_url=server.url, model="m", timeout_s=1), HELLO, allow=[server.host])
    assert reply.message.text == "a" * 12


def test_a_long_prompt_pays_its_tier_as_the_price_list_says():
    import genai_prices

    url, model = "https://api.anthropic.com", "claude-sonnet-4-5"
    spec = ModelSpec(provider="anthropic", base_url=url, model=model)
    price = pricing.price_of(spec)
    [tier] = price.tiers
    for tokens in (tier.above, tier.above + 1):
        counts = {"input_tokens": tokens, "output_tokens": 500, "cache_read_tokens": 1000}
        listed = genai_prices.calc_price(genai_prices.Usage(**counts), model, provider_api_url=url).total_price
        assert pricing.cost(price, Usage(**counts)) == listed <= pricing.reservation(price, Usage(tokens, 500))
    assert pricing.price_version(spec, "a@2") == f"genai-prices {genai_prices.__version__}"
    assert pricing.price_version(ModelSpec(price=Price(Decimal(1), Decimal(1))), "a@2") == "a@2"
