"""Whether an operation is plainly a read. A doubt makes it a write, which a person confirms."""

import re

from tools.imports.source import Operation, text

_READS = {"get", "list", "find", "search", "read", "fetch", "show", "retrieve", "describe", "query", "view", "lookup"}
_READS |= {"download"}
_ACTS = set(
    """delete remove destroy purge erase wipe send resend cancel create add insert modify revoke reset clear flush
    enable disable activate deactivate approve reject confirm accept subscribe unsubscribe logout logoff signout
    execute restart reboot shutdown terminate kill submit publish unpublish unlock invalidate regenerate rotate
    redeem suspend""".split()  # noqa: SIM905
)
# These are often nouns, so they count only where a verb is expected.
_MAYBE_ACTS = set(
    """update set save edit write pay charge refund transfer start stop run trigger invite register login
    signin sync refresh import upload move rename mark lock close assign notify deploy toggle generate verify
    restore archive del""".split()  # noqa: SIM905
)
_CHINESE_ACTS = re.compile(
    "删除|刪除|发送|發送|创建|新增|添加|修改|更新|取消|清空|清除|重置|启动|停止|执行|退出|注销|提交|支付|退款"
)
_CHINESE_READS = re.compile("获取|查询|查看|列表|详情|搜索")
_SAYS = re.compile(r"(?:^|[.;] |\b(?:will|and|then|also|it|this|endpoint|operation|call|method|to) )(?=([a-z]+))")


def _words(name: str) -> list[str]:
    spaced = re.sub(r"(?i)(log|sign)[-_ ]?(out|in|off)(?-i:(?![a-z]))", lambda m: f" {m[1]}{m[2].lower()} ", name[:500])
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", spaced)]


def _is_among(word: str, verbs: set[str]) -> bool:
    return not verbs.isdisjoint((word, word.removesuffix("s"), word.removesuffix("es"), word.replace("ies", "y")))


def _name_acts(words: list[str]) -> bool:
    for index, word in enumerate(words):
        if word in _READS:
            return any(
                a in ("and", "or") and b in _ACTS for a, b in zip(words[index:], words[index + 1 :], strict=False)
            )
        if word in _ACTS:
            return True
    return bool(words) and not _MAYBE_ACTS.isdisjoint((words[0], words[-1]))


def _prose_acts(prose: str) -> bool:
    prose = re.sub(r"(?i)^(enables|allows|lets) [^.]{1,60}? to ", "", prose[:400])
    words = _words(prose[:100])
    if words and _is_among(words[0], _ACTS | _MAYBE_ACTS):
        return True
    if _CHINESE_ACTS.search(prose[:40]) and not _CHINESE_READS.search(prose[:40]):
        return True
    # "Returns the code and deletes it" acts; "to delete it, call…" and "Send the token as…" do not.
    return any(
        _is_among(said[1], _ACTS) and (said[1] not in _ACTS or said[0] in ("will ", "and ", "then "))
        for said in _SAYS.finditer(prose[:300].lower())
    )


def is_plain_read(operation: Operation) -> bool:
    node = operation.node
    if operation.method not in ("GET", "HEAD") or node.get("x-openai-isConsequential") is True:
        return False
    name, summary, description = _words(operation.id), text(node.get("summary")), text(node.get("description"))
    if _name_acts(name) or any(
        map(_prose_acts, (summary, description, "" if operation.id.isascii() else operation.id))
    ):
        return False
    *_, last = ["", *filter(None, re.split(r"[/?#=&:]", re.sub(r"\{[^{}]*\}", "", operation.path)))]
    ending = _words(last)
    says_read = any(_is_among(word, _READS) for word in (*name, *_words(summary)[:1]))
    # Generators name every GET `get…`, so a path that ends in a bare verb outweighs the name.
    return not (_name_acts(ending) and (not says_read or (len(ending) == 1 and ending[0] in _ACTS)))
