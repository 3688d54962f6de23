"""What the form starts with for each provider."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from django.utils.translation import gettext_lazy as _

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise


@dataclass(frozen=True)
class Preset:
    label: "StrOrPromise"
    advice: "StrOrPromise"
    initial: dict[str, Any] = field(default_factory=dict)


# A local model may have to be loaded, and reads the prompt slowly, before its first word.
_LOCAL = {"input_price": 0, "output_price": 0, "timeout_s": 300}

PRESETS = {
    "ollama": Preset(
        "Ollama",
        _("`ollama list` shows the models that you have, and `ollama pull llama3.2` fetches one. It needs no key."),
        {"name": "ollama", "base_url": "http://127.0.0.1:11434/v1", **_LOCAL},
    ),
    "openai": Preset(
        "OpenAI",
        _("An API key, and a model's name such as `gpt-4o-mini`."),
        {"name": "openai", "base_url": "https://api.openai.com/v1"},
    ),
    "anthropic": Preset(
        "Anthropic",
        _("An API key, and a model's name such as `claude-haiku-4-5`."),
        {"name": "anthropic", "provider": "anthropic", "base_url": "https://api.anthropic.com"},
    ),
    "azure": Preset(
        "Azure",
        _("Your resource's key, its name in place of `RESOURCE`, and your deployment's name as the model."),
        {"name": "azure", "provider": "azure", "base_url": "https://RESOURCE.openai.azure.com/openai/v1"},
    ),
    "gemini": Preset(
        "Gemini",
        _("A key from Google AI Studio, and a model's name such as `gemini-2.5-flash`."),
        {"name": "gemini", "base_url": "https://generativelanguage.googleapis.com/v1beta/openai"},
    ),
    "deepseek": Preset(
        "DeepSeek",
        _("An API key, and a model's name such as `deepseek-chat`."),
        {"name": "deepseek", "base_url": "https://api.deepseek.com/v1"},
    ),
    "qwen": Preset(
        "Qwen",
        _("A Model Studio key, and a model such as `qwen-plus`. In mainland China, take `-intl` out of the URL."),
        {"name": "qwen", "base_url": "https://dashscope-intl.aliyuncs.com/compatible-mode/v1"},
    ),
    "vllm": Preset(
        "vLLM",
        _("The name that you gave `vllm serve`. For tools, start it with `--enable-auto-tool-choice` and a parser."),
        {"name": "vllm", "base_url": "http://127.0.0.1:8000/v1", **_LOCAL},
    ),
    "other": Preset(
        _("Another server"),
        _("Any server with `/chat/completions` under its base URL. For your own hardware, set both prices to 0."),
    ),
}
