"""Ranking and latency through the search API: `python -m tests.benchmarks.knowledge [scifact] [cmrc2018] [scale]`.

The even queries were used for tuning, and the odd ones were not. `scale` grows SciFact to 100,000 chunks by copying its
text under synthetic vectors. Passages' vectors are kept in the temporary folder, so a corpus is embedded only once.
"""

import json
import math
import sqlite3
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import psycopg

from tests import stack
from tests.in_process import set_up_django

DATA = Path(__file__).parents[3] / "shared" / "data"
CHUNKS = 100_000

GROW = """
CREATE TEMP TABLE copies AS
    SELECT uuidv7() document_id, c.tenant_id, c.base_id, c.headings, c.text, r.words,
        copy * {made} + c.number AS number, c.vector * flips vector
    FROM (SELECT copy, ARRAY(SELECT sign(random() - 0.5) FROM generate_series(1, 384) WHERE copy > 0)::halfvec flips
          FROM generate_series(1, {copies}) copy OFFSET 0) f,
        knowledge_chunk c JOIN knowledge_revision r USING (document_id)
    WHERE c.base_id = '{base}';
INSERT INTO knowledge_document (id, tenant_id, created_at, base_id, name, readers, agents, environments, revoked)
    SELECT document_id, tenant_id, now(), base_id, 'copy ' || number, '{{everyone}}', '{{}}', '{{}}', false FROM copies;
INSERT INTO knowledge_revision
    (id, tenant_id, created_at, document_id, number, hash, source, file, size, added, chunks, pages, sections, words)
    SELECT uuidv7(), tenant_id, now(), document_id, 1, '', '', '', 0, 1, ARRAY[number], '{{NULL}}', '{{0}}', words
    FROM copies;
INSERT INTO knowledge_chunk
    (id, tenant_id, created_at, base_id, document_id, number, hash, headings, text, vector, signs)
    SELECT uuidv7(), tenant_id, now(), base_id, document_id, number, '', headings, text, vector, binary_quantize(vector)
    FROM copies;
CREATE TEMP TABLE postings AS SELECT * FROM knowledge_posting WHERE tenant_id = '{tenant}' ORDER BY term, chunk;
INSERT INTO knowledge_posting (tenant_id, term, chunk, count, length)
    SELECT tenant_id, term, generate_series(1, {copies}) * {made} + chunk, count, length FROM postings;
UPDATE knowledge_document SET readers = '{{member:{member}}}'
    WHERE base_id = '{base}' AND abs(hashtext(name)) % 100 > 0;
UPDATE knowledge_knowledgebase SET access_changes = access_changes + 1 WHERE id = '{base}';
"""


def keep_vectors():
    from tools.knowledge import local

    folder = Path(tempfile.gettempdir(), "knowledge-cache")
    folder.mkdir(exist_ok=True)
    store, embed = sqlite3.connect(folder / "vectors.db", isolation_level=None), local.embed
    store.execute("CREATE TABLE IF NOT EXISTS vectors(text PRIMARY KEY, vector)")

    def one(name, text):
        if row := store.execute("SELECT vector FROM vectors WHERE text = ?", [text]).fetchone():
            return np.frombuffer(row[0], "float32")
        vector = embed(name, [text])[0].astype("float32")
        store.execute("INSERT INTO vectors VALUES (?, ?)", [text, vector.tobytes()])
        return vector

    local.embed = lambda name, texts, queries: (
        embed(name, texts, queries=True) if queries else [one(name, text) for text in texts]
    )


def queries_of(name):
    return [json.loads(line) for line in (DATA / name / "queries.jsonl").read_text().splitlines()]


def timed(library, queries, by=None):
    """CPU is this thread's and PostgreSQL's together: what the clock would show on an idle machine."""
    from reins.core.db.scope import rows

    pids = rows("SELECT pid FROM pg_stat_activity WHERE usename = current_user")
    backends = [Path(f"/proc/{pid}/schedstat") for (pid,) in pids]
    answers, clock, cpu = [], [], []
    for query in queries:
        before, began = spent(backends), time.perf_counter()
        answers.append(library.search(query["text"], by=by, top_k=10)["results"])
        clock.append((time.perf_counter() - began) * 1000)
        cpu.append((spent(backends) - before) * 1000)
    return answers, f"clock {spread(clock)}; CPU {spread(cpu)}"


def spent(backends):
    return time.thread_time() + sum(int(path.read_text().split()[0]) for path in backends if path.exists()) / 1e9


def spread(times):
    return (
        f"first {times[0]:.0f}, p50 {statistics.median(times):.0f}, p95 {statistics.quantiles(times, n=20)[-1]:.0f} ms"
    )


def ndcg(hits, relevant):
    names = list(dict.fromkeys(hit["document"] for hit in hits))
    gain = sum(1 / math.log2(place + 2) for place, name in enumerate(names) if name in relevant)
    return gain / sum(1 / math.log2(place + 2) for place in range(min(10, len(relevant))))


def quality(name):
    from tests.cast import Cast
    from tests.tools.knowledge.library import Library

    library, began = Library(Cast(), description=name), time.monotonic()
    library.add({"corpus.jsonl": (DATA / name / "corpus.jsonl").read_bytes()})
    assert library.state()["uploads"] == []
    print(f"{name}: indexed in {time.monotonic() - began:.0f} s", flush=True)
    relevant, queries = defaultdict(set), queries_of(name)
    for line in (DATA / name / "qrels.tsv").read_text().splitlines()[1:]:
        relevant[line.split()[0]].add(line.split()[1])
    answers, latency = timed(library, queries)
    scores = [ndcg(hits, relevant[query["_id"]]) for query, hits in zip(queries, answers, strict=True)]
    even, odd, both = map(statistics.mean, (scores[::2], scores[1::2], scores))
    good = statistics.mean(any(hit["good"] for hit in hits) for hits in answers)
    print(
        f"{name}: nDCG@10 {both:.4f} (even {even:.4f}, odd {odd:.4f}); evidence for {good:.1%}; {latency}", flush=True
    )
    return library


def explain(library, query):
    from django.db import connection

    def show(execute, sql, params, many, context):
        if "knowledge_posting" in sql or "knowledge_chunk" in sql:
            plan = execute(f"EXPLAIN (ANALYZE, COSTS OFF, TIMING OFF, BUFFERS OFF) {sql}", params, many, context)
            print(*(line[:130] for (line,) in plan if "Scan" in line or "Time" in line), sep="\n")
        return execute(sql, params, many, context)

    with connection.execute_wrapper(show):
        library.search(query)


def scale(library):
    from django.conf import settings

    cast = library.cast
    with psycopg.connect(settings.DATABASE_OWNER_URL, autocommit=True) as owner:
        [made] = owner.execute("SELECT chunks_made FROM knowledge_knowledgebase WHERE id = %s", [library.id]).fetchone()
        names = {"base": library.id, "tenant": cast.tenant.pk, "member": cast.builder.member.pk}
        owner.execute(GROW.format(made=made, copies=CHUNKS // made, **names))
        owner.execute("VACUUM ANALYZE")  # as autovacuum would, a minute later
    print(f"scale: {made * (CHUNKS // made + 1):,} chunks", flush=True)
    for label, person in (("all", cast.builder), ("1%", cast.viewer)):
        answers, latency = timed(library, queries_of("scifact"), person)
        print(f"scale, seeing {label}: {latency}; fewest results {min(map(len, answers))}", flush=True)
    explain(library, "Does obesity increase the risk of cancer in elderly zebrafish patients?")


def main(wanted):
    with tempfile.TemporaryDirectory(prefix="reins-bench-") as home:
        set_up_django(Path(home), {})
        from django.core.management import call_command
        from django.test.utils import setup_test_environment

        setup_test_environment()
        with stack.services(home):
            call_command("migrate", verbosity=0)
            keep_vectors()
            if wanted & {"scifact", "scale"}:
                library = quality("scifact")
            if "scale" in wanted:
                scale(library)
            if "cmrc2018" in wanted:
                quality("cmrc2018")


if __name__ == "__main__":
    main(set(sys.argv[1:]) or {"scifact", "cmrc2018", "scale"})
