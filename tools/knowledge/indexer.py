"""Takes uploads from the queue and indexes them. Every write checks the lease, and repeating one changes nothing."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any
from uuid import UUID, uuid4

from django.conf import settings
from django.core.files.base import ContentFile
from django.db import DatabaseError
from django.db.models import QuerySet
from django.db.models.functions import Now

from reins.core.db.scope import briefly, rows, tenant_scope
from tenants import epochs
from tenants.actors import Actor
from tenants.audit.log import record
from tools.knowledge import files, formats, queue, writing
from tools.knowledge.engines import Engines
from tools.knowledge.local import Unavailable
from tools.knowledge.models import KnowledgeBase, State, Upload
from tools.knowledge.parsing import Part, Text, parse
from tools.knowledge.publishing import locked

logger = logging.getLogger(__name__)

MOST_ATTEMPTS = 3
RETRY_SECONDS = 10
PASSAGES_A_CALL = 32
PASSAGES_A_COMMIT = 200


class Lost(Exception):
    """The upload was removed, or another indexer has it now."""


def _batches(texts: list[Text]) -> Iterator[list[Text]]:
    start = size = 0
    for end, text in enumerate(texts, 1):
        size += len(text.passages)
        if size >= PASSAGES_A_COMMIT or end == len(texts):
            yield texts[start:end]
            start, size = end, 0


class Job:
    def __init__(self, tenant_id: UUID, upload_id: UUID, lease: UUID) -> None:
        self.tenant_id = tenant_id
        self._held = {"pk": upload_id, "lease": lease, "state": State.INDEXING}

    def _mine(self) -> QuerySet[Upload]:
        return Upload.objects.filter(**self._held)

    def _update(self, **fields: Any) -> None:
        with briefly(), tenant_scope(self.tenant_id):
            if not self._mine().update(**fields):
                raise Lost

    @contextmanager
    def _committing(self) -> Iterator[KnowledgeBase]:
        with briefly(), tenant_scope(self.tenant_id):
            base = locked(self.upload.base_id)
            # Locked, so that no other indexer can claim it while a long write outlasts the lease.
            if not self._mine().select_for_update(no_key=True):
                raise Lost
            yield base
            self._mine().update(leased_until=Now() + timedelta(seconds=settings.LEASE_SECONDS))

    def _renew(self, over: threading.Event) -> None:
        while not over.wait(settings.LEASE_SECONDS / 3):
            queue.show_life()
            try:
                self._update(leased_until=Now() + timedelta(seconds=settings.LEASE_SECONDS))
            except Lost:
                return
            except DatabaseError as error:
                logger.warning("A lease was not renewed: %s", error)

    def run(self) -> None:
        with briefly(), tenant_scope(self.tenant_id):
            upload = self._mine().select_related("base", "tenant").first()
            if upload is None:
                return
            self.upload, self.engines = upload, Engines(self.tenant_id, upload.base.newest.spec)
        over = threading.Event()
        threading.Thread(target=self._renew, args=[over], daemon=True).start()
        try:
            self._index()
        except Lost:
            raise
        except Unavailable as error:
            self._fail(str(error), transient=error.transient)
        except Exception:
            logger.exception("Upload %s was not indexed.", upload.pk)
            self._fail("Indexing failed unexpectedly. The indexer's log has the cause.", transient=True)
        finally:
            over.set()

    def _fail(self, reason: str, *, transient: bool = False) -> None:
        if transient and self.upload.attempts < MOST_ATTEMPTS:
            self._update(lease=None, leased_until=Now() + timedelta(seconds=RETRY_SECONDS))
        else:
            self._update(lease=None, state=State.FAILED, error=reason)

    def _index(self) -> None:
        upload = self.upload
        if upload.attempts > MOST_ATTEMPTS:
            return self._fail(f"The indexer stopped {MOST_ATTEMPTS} times while it worked on this file.")
        with files.storage().open(upload.file) as file:
            parsed = parse(upload.name, file.read())
        if parsed.error:
            return self._fail(parsed.error)
        self.done = 0
        self._update(done=0, total=sum(len(text.passages) for text in parsed.texts))
        if formats.suffix(upload.name) not in (".zip", *formats.LINES):
            vectors = self._embed(parsed.texts)
            with self._committing() as base:
                revised = self._write(base, parsed.texts, vectors, upload.file)
                return self._finish(revised, keep_file=bool(revised))
        revised = 0
        for batch in _batches(parsed.texts):
            vectors = self._embed(batch)
            with self._committing() as base:
                revised += self._write(base, batch, vectors, "")
        parts = [self._part(part) for part in parsed.parts]
        with self._committing():
            Upload.objects.bulk_create(parts)
            # A file of many documents would keep the text of one that is deleted later.
            return self._finish(revised, keep_file=False)

    def _embed(self, texts: list[Text]) -> dict[str, Any]:
        with briefly(), tenant_scope(self.tenant_id):
            known = writing.known_chunks(self.upload.base_id, [text.name for text in texts])
        hashed = [(text.name, writing.hash_of(passage), passage) for text in texts for passage in text.passages]
        new = list({key: passage for name, key, passage in hashed if (name, key) not in known}.items())
        self.done += len(hashed) - len(new)
        vectors: dict[str, Any] = {}
        for start in range(0, len(new), PASSAGES_A_CALL):
            some = dict(new[start : start + PASSAGES_A_CALL])
            embedded = self.engines.embed([(" > ".join(each.headings), each.text) for each in some.values()])
            vectors.update(zip(some, embedded, strict=True))
            self.done += len(some)
            self._update(done=self.done)
        return vectors

    def _write(self, base: KnowledgeBase, texts: list[Text], vectors: dict[str, Any], file: str) -> int:
        revised, access_changed = writing.add(base, self.upload, texts, vectors, file)
        if access_changed:
            epochs.advance()
        return revised

    def _part(self, part: Part) -> Upload:
        upload = self.upload
        return Upload(
            tenant_id=self.tenant_id,
            base_id=upload.base_id,
            created_at=upload.created_at,  # its archive's place in the queue
            name=part.name[: formats.MOST_NAME_CHARACTERS],
            source=f"{upload.source}/{part.name}"[:1000],
            file="" if part.error else files.keep(self.tenant_id, ContentFile(part.data)),
            size=len(part.data),
            access=upload.access,
            author_id=upload.author_id,
            state=State.FAILED if part.error else State.INDEXING,
            error=part.error,
        )

    def _finish(self, revised: int, *, keep_file: bool) -> None:
        upload = self.upload
        self._mine().delete()
        files.discard([] if keep_file else [upload.file])
        actor = Actor.system(upload.tenant, "indexer")
        record(actor, "knowledgebase.indexed", upload.base, file=upload.source, documents_changed=revised)


def index_next() -> bool:
    """False when nothing is waiting."""
    lease = uuid4()
    with briefly():
        claimed = rows("SELECT * FROM reins_claim_upload(%s, %s)", [lease, settings.LEASE_SECONDS])
    for tenant_id, upload_id in claimed:
        try:
            Job(tenant_id, upload_id, lease).run()
        except Lost:
            logger.info("Upload %s is no longer this indexer's.", upload_id)
    return bool(claimed)
