"""What a description leaves out. It is judged by its wording, in English and Chinese, so it only ever advises."""

import re

from django.utils.translation import gettext_lazy as _

from reins.core.errors import Problem

_WORD = re.compile(r"[\u3400-\u9fff]{1,2}|[^\W\u3400-\u9fff]+")
FEWEST_WORDS = 3
CUES = (
    (
        r"\b(when(ever)?|if|before|after|once|(use[ds]?|call|useful)( it| this( tool)?)? (to|for|only))\b"
        r"|当[^前天日]|[^小超同及临暂实]时(?![间区段长效])|如果|若|适用|用于|用来|场景|之前|之后",
        _("Say when the model should call it, as in “Use it when a customer asks about an order.”"),
    ),
    (
        r"\b(not|never|only|cannot|must|avoid|caution|careful|warning|note|beware|irreversibl[ey]|permanent(ly)?"
        r"|at most|requires?|no side effects)\b|n['\u2019]t\b"
        r"|注意|不要|不能|不可|不得|不会|不支持|请勿|切勿|禁止|仅|只|必须|无法|警告|谨慎|最多",
        _("Give a caution: what it must not be used for, or what cannot be undone."),
    ),
    (
        r"\b(examples?|for instance|such as|sample)\b|\be\.g\.|例如|示例|比如|举例|样例|如[:\uff1a]|例[:\uff1a]",
        _("Give an example, as in “For example, order_id A-1001.”"),
    ),
)


def warnings(description: str) -> list[Problem]:
    missing = [advice for cue, advice in CUES if not re.search(cue, description, re.IGNORECASE)]
    if len(_WORD.findall(description)) < FEWEST_WORDS:
        missing.insert(0, _("Say in a sentence what the tool does and what it returns."))
    return [Problem("description", str(advice)) for advice in missing]
