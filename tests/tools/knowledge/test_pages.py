from django.core.files.uploadedfile import SimpleUploadedFile

from tests.tools.knowledge.library import Library
from tools.knowledge.indexer import index_next


def test_a_builder_uploads_searches_publishes_and_restricts(shop):
    browser = shop.builder.browser
    assert "No knowledge bases yet" in browser.get("/knowledge").text
    assert browser.post("/knowledge/new", {"name": "manuals"}).url.endswith("/upload")
    assert "This name is taken" in browser.post("/knowledge/new", {"name": "manuals"}).text
    library = Library(shop)
    page = f"/knowledge/{library.id}"
    files = [SimpleUploadedFile("a.txt", b"Refunds <b>take</b> days"), SimpleUploadedFile("empty.txt", b"")]
    shown = browser.post(f"{page}/upload", {"file": files, "audience": "keep"}, follow=True).text
    assert "Waiting its turn" in shown
    assert "This file is empty" in shown
    assert index_next()

    assert "Refunds &lt;b&gt;take" in browser.post(f"{page}/search", {"query": "refund"}).text
    assert "There is none named" in browser.post(f"{page}/search", {"query": "refund", "agent": "nobody"}).text
    assert "Unpublished changes" in browser.get(f"{page}/versions").text
    browser.post(f"{page}/publish")
    assert "Changes in version 2" in browser.get(f"{page}/versions").text
    for path in ("/knowledge", f"{page}/settings", f"{page}/search"):
        assert "policies" in browser.get(path).text

    document = f"/knowledge/documents/{library.documents()['a.txt']['id']}"
    assert "Refunds &lt;b&gt;take" in shop.user.browser.get(document).text
    assert shop.user.browser.get(f"{document}/access").status_code == 403
    browser.post(f"{document}/access", {"audience": "named", "people": shop.viewer.email})
    assert shop.user.browser.get(document).status_code == 404
    assert "not on its access list" in browser.get(document).text
    assert browser.get(f"{document}/file").status_code == 403
    assert "No documents yet" in browser.post(f"{document}/delete", follow=True).text


def test_a_base_can_be_shared_with_someone_who_has_no_role_for_it(shop):
    library = Library(shop)
    shop.user.post(f"{library.path}/search", {"query": "refund"}, expect=404)
    access = shop.builder.browser.get(f"/knowledge/{library.id}").text.split('<a class="btn" href="')[1].split('"')[0]
    shop.builder.browser.post(access, {"holder": shop.user.member.pk, "permissions": ["view_knowledge"]})
    assert library.found("refund", by=shop.user) == []
    library.send({"a.txt": "Refund"}, by=shop.user, expect=403)
