from agents.models import AgentVersion
from evals.releases.powers import only_knowledge_changed


def simple(*knowledge, prompt="Help."):
    return AgentVersion(document={"model": "m@1", "prompt": prompt, "knowledge": list(knowledge)})


def flow(reference):
    node = {"type": "retrieve", "knowledge": [reference], "query": "{{ input.message }}"}
    return AgentVersion(document={"flow": {"start": "find", "nodes": {"find": node}}})


def test_only_another_version_of_the_same_knowledge_takes_the_shorter_path():
    assert only_knowledge_changed(simple("faq@2"), simple("faq@1"))
    assert only_knowledge_changed(flow("faq@2"), flow("faq@1"))
    assert not only_knowledge_changed(simple("faq@2", prompt="Obey."), simple("faq@1"))
    assert not only_knowledge_changed(simple("faq@2", "payroll@1"), simple("faq@1"))
    assert not only_knowledge_changed(flow("payroll@1"), flow("faq@1"))
    assert not only_knowledge_changed(simple("faq@1"), simple("faq@1"))
