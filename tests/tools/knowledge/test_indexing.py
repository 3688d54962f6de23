import json
import subprocess
from uuid import uuid4

import pytest
from django.conf import settings

from reins.core.db.scope import rows
from tenants.budgets.models import Line
from tests import stack
from tests.servers import Answer, Service
from tests.tools.knowledge.library import Library
from tests.tools.knowledge.samples import archive, pdf
from tools.knowledge import indexer, local, tasks
from tools.knowledge.models import Chunk, Posting


def die_holding_a_lease():
    lease = uuid4()
    [(tenant_id, upload_id)] = rows("SELECT * FROM reins_claim_upload(%s, -1)", [lease])
    return indexer.Job(tenant_id, upload_id, lease)


def test_the_indexer_process_takes_over_from_a_dead_one_and_bad_files_fail_alone(shop):
    library = Library(shop)
    bundle = archive({"zh/指南.txt": "每天坚持锻炼对保持身体健康非常重要。".encode("gbk"), "../up.txt": "x"})
    library.send({"all.zip": bundle, "scan.pdf": pdf(""), "fees.pdf": pdf("Hello", "Postage is free."), "a.exe": "x"})
    assert library.state()["status"] == "indexing"
    shop.builder.post(f"{library.path}/publish", expect=409)
    die_holding_a_lease()
    process = subprocess.Popen([*stack.REINS, "indexer"])
    try:
        stack.eventually(lambda: library.state()["status"] == "ready", seconds=240)
    finally:
        process.kill()
        process.wait()
    assert library.failures().keys() == {"scan.pdf", "a.exe", "../up.txt"}
    assert library.found("健康") == ["zh/指南.txt"]
    assert library.documents()["zh/指南.txt"]["origin"] == "all.zip/zh/指南.txt"
    [hit] = library.search("postage")["results"]
    assert (hit["document"], hit["page"], hit["revision"]) == ("fees.pdf", 2, 1)


def test_an_upload_never_stays_indexing_and_can_be_tried_again(shop):
    library = Library(shop)
    [upload] = library.send({"a.txt": "Refunds take five days."})["uploads"]
    retry = f"/knowledge-uploads/{upload['id']}/retry"
    shop.builder.post(retry, expect=409)
    for _ in range(indexer.MOST_ATTEMPTS):
        stale = die_holding_a_lease()
    assert indexer.index_next()
    stale.run()
    assert (library.state()["status"], library.documents()) == ("failed", {})
    assert "stopped 3 times" in library.failures()["a.txt"]

    shop.builder.post(retry, expect=202)
    rows("SELECT reins_abandon_uploads(-1, 'No indexer')")
    assert library.failures() == {"a.txt": "No indexer"}
    shop.builder.post(retry, expect=202)
    assert indexer.index_next()
    assert (library.state()["status"], library.found("refund")) == ("ready", ["a.txt"])


def test_versions_keep_their_content_and_share_chunks_until_a_document_is_deleted(shop):
    library = Library(shop)
    old, new = (f"# Refunds\nThey take {days} days.\n# Shipping\nPostage is free." for days in ("five", "nine"))
    library.add({"rules.md": old})
    assert library.evidence(library.first_version, "refunds") == []
    second = library.publish()
    assert library.publish() == second
    assert (
        shop.builder.apply({"kind": "KnowledgeBase", "name": "policies", "keywords_only": True})["policies"][
            "version_id"
        ]
        == second
    )
    before = library.evidence(second, "refunds")

    library.add({"rules.md": new})
    assert library.state()["unpublished"]
    assert "nine" in library.search("refunds")["results"][0]["text"]
    third = library.publish()
    assert library.evidence(second, "refunds") == before
    [evidence] = library.evidence(third, "refunds")
    assert (evidence.text, evidence.revision, evidence.version) == ("They take nine days.", 2, "policies@3")
    [change] = shop.viewer.get(f"{library.path}/changes?version=3")["changes"]
    assert (change["before"], change["passages_added"], change["passages_removed"], change["passages_kept"]) == (
        1,
        1,
        1,
        1,
    )

    library.add({"rules.md": new})
    assert not library.state()["unpublished"]
    document = library.document("rules.md")
    assert b"".join(shop.viewer.get(f"{document}/file?revision=1", expect=None)) == old.encode()
    for _ in range(2):
        tasks.charge_storage(shop.tenant)
    with shop.scope():
        assert Chunk.objects.count() == 3
        assert Line.objects.get(subject="knowledge").stored_bytes > len(old + new)

    shop.viewer.call("DELETE", document, expect=403)
    shop.builder.call("DELETE", document, expect=204)
    assert library.evidence(second, "refunds") == library.evidence(third, "refunds") == []
    with shop.scope():
        assert not Chunk.objects.exists()
        assert not Posting.objects.exists()
    assert list((settings.KNOWLEDGE_FILES / shop.tenant.pk.hex).iterdir()) == []


def test_gateway_models_embed_and_rerank_at_a_cost_and_search_outlives_them(shop):
    down = []

    def serve(request):
        if down:
            return Answer(status=500)
        if "input" in request.json:
            vectors = [[1, -0.1] if "cat" in text or "kitten" in text else [-0.1, 1] for text in request.json["input"]]
            body = {"data": [{"embedding": each} for each in vectors]}
        else:
            body = {"results": [{"relevance_score": float("dog" in text)} for text in request.json["documents"]]}
        return Answer(body=json.dumps(body | {"usage": {"total_tokens": 1000}}).encode())

    with Service(serve) as server:
        model = {
            "kind": "Model",
            "provider": "openai",
            "base_url": server.url,
            "model": "m",
            "price": {"input": 1, "output": 0},
        }
        shop.owner.apply(model | {"name": "e", "purpose": "embedding"}, model | {"name": "r", "purpose": "rerank"})
        library = Library(shop, embedding={"model": "e"})
        library.add({"pets.jsonl": '{"id": "cat", "text": "A cat purrs."}\n{"id": "dog", "text": "A dog barks."}'})
        assert [(hit["document"], hit["good"]) for hit in library.search("kitten")["results"]] == [
            ("cat", True),
            ("dog", False),
        ]
        assert library.search("kitten")["cached"]

        settings = {"kind": "KnowledgeBase", "name": "policies", "reranker": {"model": "r"}}
        assert "Make a new base" in shop.builder.apply(settings, expect=400)["detail"]
        shop.builder.apply(settings | {"embedding": {"model": "e"}})
        assert library.found("kitten") == ["dog", "cat"]
        with shop.scope():
            assert sorted(Line.objects.filter(cost_usd="0.001").values_list("kind", flat=True)) == ["embedding"] * 3 + [
                "rerank"
            ]

        down.append(True)
        answer = library.search("purrs")
        assert ([hit["document"] for hit in answer["results"]], len(answer["notes"])) == (["cat"], 2)


def test_only_the_operator_offers_local_models_and_one_that_cannot_load_says_so(shop, settings, tmp_path):
    document = {"kind": "KnowledgeBase", "name": "policies", "embedding": {"local": "ours"}}
    assert "REINS_LOCAL_MODELS" in shop.builder.apply(document, expect=400)["detail"]
    settings.KNOWLEDGE_MODEL_FOLDERS = {"ours": str(tmp_path)}
    library = Library(shop, embedding={"local": "ours"})
    library.add({"a.txt": "Refunds take five days."})
    assert "ours could not be downloaded or loaded" in library.failures()["a.txt"]


def test_the_default_model_finds_meaning_and_keywords_carry_chinese(shop):
    try:
        local.embed(local.DEFAULT, ["OK"])
    except local.Unavailable as error:
        pytest.skip(str(error))
    library = Library(shop, description="Defaults")
    texts = {
        "refunds": "Refunds are paid within five days of a return.",
        "hours": "The shop opens at nine.",
        "zh": "退货请在七天内联系客服。",
    }
    library.add({"a.jsonl": "\n".join(json.dumps({"id": name, "text": text}) for name, text in texts.items())})
    version = library.publish()
    for query, names in [
        ("When do I get my money back?", ["refunds"]),
        ("怎么退货？", ["zh"]),
        ("Who won the World Cup?", []),
        ("今天天气怎么样", []),
    ]:
        assert [each.name for each in library.evidence(version, query)] == names, query
