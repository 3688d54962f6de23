"""Which model the demo's agent uses."""

from collections.abc import Mapping
from typing import Any

from reins.core.errors import Refusal
from tools.llm.pricing import price_of
from tools.llm.spec import ModelSpec

OPENAI_HOST = "api.openai.com"
OPENAI_MODEL = "gpt-5.4-mini"
OPENAI_SECRET = "openai_api_key"  # noqa: S105 (a name)
ANTHROPIC_HOST = "api.anthropic.com"
ANTHROPIC_MODEL = "claude-haiku-4-5"
ANTHROPIC_SECRET = "anthropic_api_key"  # noqa: S105 (a name)
# Each secret is named after its variable.
HOSTS = {OPENAI_SECRET: OPENAI_HOST, ANTHROPIC_SECRET: ANTHROPIC_HOST}


def chosen(environment: Mapping[str, str]) -> dict[str, Any] | None:
    """The Model document that the variables ask for. None leaves the scripted one."""
    url, name = (environment.get(variable, "").strip() for variable in ("REINS_MODEL_URL", "REINS_MODEL"))
    header = {"kind": "Model", "name": "default", "provider": "openai"}
    if bool(url) != bool(name):
        given, missing = ("REINS_MODEL_URL", "REINS_MODEL") if url else ("REINS_MODEL", "REINS_MODEL_URL")
        raise Refusal(
            f"{given} is set but {missing} is not. Set both, as in "
            "REINS_MODEL_URL=http://127.0.0.1:11434/v1 REINS_MODEL=qwen3:4b, or neither."
        )
    if url:
        known = price_of(ModelSpec(base_url=url, model=name))
        # A local model may have to be loaded, and reads the prompt slowly, before its first word.
        document = header | {"base_url": url, "model": name, "timeout_s": 300}
        return document if known else document | {"price": {"input": 0, "output": 0}}
    if environment.get("OPENAI_API_KEY", "").strip():
        return header | {"base_url": f"https://{OPENAI_HOST}/v1", "model": OPENAI_MODEL, "secret": OPENAI_SECRET}
    if environment.get("ANTHROPIC_API_KEY", "").strip():
        server = {"provider": "anthropic", "base_url": f"https://{ANTHROPIC_HOST}"}
        return header | server | {"model": ANTHROPIC_MODEL, "secret": ANTHROPIC_SECRET}
    return None
