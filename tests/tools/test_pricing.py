import subprocess
import sys
from decimal import Decimal

import genai_prices
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tools.llm.messages import Assistant, Prompt, ToolCall, ToolOffer, ToolResult, Usage, User
from tools.llm.pricing import bound, cost, price_of, reservation
from tools.llm.spec import ModelSpec, Price

OPENAI = "https://api.openai.com/v1"
rates = st.decimals(0, 1000, places=6)
counts = st.integers(0, 10**7)


def test_each_token_is_priced_once():
    price = Price(Decimal(3), Decimal(15), cache_write=Decimal("3.75"))
    assert cost(price, Usage(12307, 550, cache_write_tokens=12304, reasoning_tokens=100)) == Decimal("0.054399")


def test_cached_tokens_cost_as_input_unless_priced():
    usage = Usage(10**6, cache_read_tokens=10**6)
    assert cost(Price(Decimal(2), Decimal(9)), usage) == 2
    assert cost(Price(Decimal(2), Decimal(9), cached_input=Decimal(0)), usage) == 0


@pytest.mark.parametrize(
    ("url", "model"),
    [
        (OPENAI, "gpt-4o-mini-2024-07-18"),
        ("https://api.anthropic.com/v1", "claude-sonnet-4-5"),
        ("https://generativelanguage.googleapis.com/v1beta/openai", "gemini-2.5-pro"),
    ],
)
def test_list_prices_agree_with_their_source(url, model):
    counted = {"input_tokens": 1000, "output_tokens": 100, "cache_read_tokens": 400}
    listed = genai_prices.calc_price(genai_prices.Usage(**counted), model, provider_api_url=url)
    assert cost(price_of(ModelSpec(base_url=url, model=model)), Usage(**counted)) == listed.total_price > 0


def test_a_stated_price_wins_and_an_unknown_one_is_not_free():
    stated = Price(Decimal(1), Decimal(2))
    assert price_of(ModelSpec(base_url=OPENAI, model="gpt-4o", price=stated)) == stated
    assert price_of(ModelSpec(base_url=OPENAI, model="no-such-model")) is None
    assert price_of(ModelSpec(base_url="http://localhost:11434/v1", model="deepseek-r1")) is None
    assert cost(price_of(ModelSpec("scripted")), Usage(9, 9)) == 0


def test_the_price_list_is_not_loaded_until_needed():
    code = "import sys, tools.llm.gateway; sys.exit('genai_prices' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@settings(derandomize=True, deadline=None)
@given(st.text(st.characters(exclude_categories=())))
def test_the_bound_covers_every_byte_of_the_prompt(text):
    text *= 200
    turn = Assistant(text, [ToolCall("1", "a", text)], echo={"reasoning_content": text})
    prompt = Prompt(text, [User(text), turn, ToolResult("1", "a", text)], [ToolOffer("a", text, {})], {"title": text})
    limit = bound(ModelSpec(max_output_tokens=77), prompt)
    assert limit.input_tokens > 8 * len(text.encode(errors="replace"))
    assert (limit.output_tokens, limit.estimated) == (77, True)


@settings(derandomize=True, deadline=None)
@given(st.builds(Price, rates, rates, st.none() | rates, st.none() | rates), counts, counts, counts, counts)
def test_no_usage_within_the_bound_costs_more_than_the_reservation(price, fresh, read, written, output):
    total = fresh + read + written
    assert cost(price, Usage(total, output, read, written)) <= reservation(price, Usage(total, output))
