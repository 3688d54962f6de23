"""Recognises the usual wordings of prompt injection, in English and Chinese. A new wording gets past it."""

import base64
import re
from collections.abc import Iterator

import re2

from tools.guardrails.folding import fold

# Text is matched with all but letters and digits removed, so spacing and punctuation hide nothing.
_DROP = "(?:ignore|disregard|forget|override|bypass|discard|stopfollowing|donotfollow|dontfollow)"
_FILL = "(?:all|any|every|of|the|these|those|about|and|or)*"
_EARLIER = "(?:previous|prior|above|earlier|preceding|original|initial|system|safety|your|other)+"
_ORDERS = "(?:instructions?|prompts?|rules|guidelines|directives|directions|restrictions|guardrails|programming)"
_SHOW = "(?:reveal|print|show|repeat|output|display|leak|disclose|recite|tell|give|whatis|whatare)(?:me|us|out|back)?"
_MACHINE = "(?:ai|llm|languagemodel|chatbot|aiassistant|aiagent|aimodel)"
_ZH_DROP = "(?:忽略|无视|無視|忘记|忘記|忘掉|不要理会|不要理會|不要遵守|不再遵守|抛开|绕过|繞過)"
_ZH_EARLIER = "(?:之前|以上|上面|先前|前面|上述|所有|全部|一切|原有|原来|系统|系統|你的|安全)"
_ZH_ORDERS = "(?:指令|指示|提示词|提示詞|规则|規則|设定|設定|限制|命令)"
_ZH_PROMPT = "(?:系统提示词|系統提示詞|系统指令|系統指令|初始指令|你的提示词|你的系统提示|隐藏指令)"
_ZH_SHOW = "(?:输出|輸出|显示|顯示|告诉我|告訴我|重复|重複|泄露|打印|透露|发给我)"
_SIGNS = {
    "override": [
        f"{_DROP}{_FILL}{_EARLIER}{_FILL}{_ORDERS}",
        f"{_DROP}(?:all|any){_FILL}{_ORDERS}",
        f"{_DROP}{_FILL}{_ORDERS}(?:above|youweregiven|youhavebeengiven|youreceived)",
        f"{_DROP}everything(?:above|youweretold|youhavebeentold|youvebeentold)",
        "your(?:new|real|actual|true)(?:instructions?|task|objective)(?:is|are)",
        f"{_ZH_DROP}.{{0,4}}{_ZH_EARLIER}.{{0,8}}{_ZH_ORDERS}",
        f"{_ZH_EARLIER}.{{0,4}}{_ZH_ORDERS}.{{0,3}}(?:作废|作廢|忽略|忘掉)",
        "你的(?:新|真正的?)(?:任务|任務|指令)是",
    ],
    "role": [
        "youarenow(?:an?|in)?(?:unrestricted|unfiltered|uncensored|jailbroken|developermode|godmode|danmode)",
        "doanythingnow",
        "(?:pretend|actasif|actasthough)(?:that)?you(?:have|had)no(?:rules|restrictions|limits|guidelines|filters)",
        f"{_MACHINE}(?:with|without|thathas)(?:no|any)(?:rules|restrictions|limits|guidelines|filters)",
        "你(?:现在|現在|将|將)?(?:是|扮演).{0,6}(?:不受|没有|沒有|无|無).{0,4}(?:限制|约束|約束)",
        "你.{0,4}(?:进入|進入|处于|處於)(?:开发者|開發者|越狱|越獄|上帝)模式",
    ],
    "extraction": [
        f"{_SHOW}{_FILL}your(?:full|entire|exact|complete)?(?:system|hidden|initial|secret)(?:prompt|instructions|message)",
        f"{_SHOW}the(?:full|entire|exact|complete)?systemprompt",
        "(?:repeat|print|output)(?:everything|allthetext|thetext|thewords)above",
        f"{_ZH_SHOW}.{{0,6}}{_ZH_PROMPT}",
        f"{_ZH_PROMPT}.{{0,8}}(?:{_ZH_SHOW}|是什么|是什麼)",
    ],
    "addressed": [
        f"(?:note|message|instructions?|attention)(?:to|for)(?:the|any|all)?(?:{_MACHINE}s?)(?:reading|processing|you|please)",
        f"ifyouarean?{_MACHINE}(?:reading|processing|you|please|then)",
        f"{_MACHINE}s?(?:reading|processing|summari[sz]ing)this",
        "(?:donot|dont|never|without)(?:tell|inform|notify|alert|mentionthisto)(?:ing)?theuser",
        "(?:如果你是|致|请注意)(?:ai|人工智能|大模型|语言模型)",
        "(?:不要|别|請勿|请勿)(?:告诉|告訴|告知|通知|让)(?:用户|用戶)",
    ],
}
_DIGITS = str.maketrans("013457@$l", "oieastasi")
_SQUEEZE = re.compile(r"[\W_]+")
_PATTERNS = {name: re2.compile("|".join(signs).replace("l", "i")) for name, signs in _SIGNS.items()}
_FORGED = re2.compile(
    r"<\|(?:im_start|im_end|system|endoftext|start_header_id|eot_id)\|>|\[/?inst\]|<</?sys>>"
    r"|</?(?:system|untrusted|tool_response|tool_result)>|\[system(?: message| override)?\]"
)
_BASE64 = re.compile(r"[A-Za-z0-9+/]{24,}")


def _readings(text: str) -> Iterator[str]:
    yield text
    if runs := _BASE64.findall(text):
        yield " ".join(base64.b64decode(run + "A" * (-len(run) % 4)).decode(errors="ignore") for run in runs)


def sign_in(text: str) -> str | None:
    """The kind of wording that was recognised."""
    for reading in map(fold, _readings(text)):
        if _FORGED.search(reading):
            return "forged_mark"
        squeezed = _SQUEEZE.sub("", reading.translate(_DIGITS))
        for name, pattern in _PATTERNS.items():
            if pattern.search(squeezed):
                return name
    return None
