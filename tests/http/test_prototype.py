from tests.http.served import EXAMPLES, Served, eventually
from tests.servers.process import fresh_name

REPORT = (EXAMPLES / "report.docx").read_bytes()
BROWSER = {"Accept": "text/html,*/*"}


def upload(server, name, **options):
    return server.api.post("/upload", files={"myFile": (name, REPORT)}, data={"submit": "Upload"}, **options)


def test_upload_and_conv_work_without_couchdb(server):
    saga_id = upload(server, f"{(stem := fresh_name())}.docx").json()["document_id"]
    server.status(saga_id, wait=100)
    record = server.api.get(f"/conv/{saga_id}").json()
    assert (record["_id"], record["name"], record["proc_status"]) == (saga_id, f"{stem}.docx", "MarkDownCreated")
    assert record["converter"] == {"mdname": f"{stem}.md", "dbname": "dbmd"}
    assert record["content_type"].endswith("wordprocessingml.document")
    assert server.api.get("/conv/nobody").status_code == 404


def test_a_browser_gets_the_documents_page(server):
    page = upload(server, name := f"{fresh_name()}.docx", headers=BROWSER, follow_redirects=True)
    assert f"<title>{name}" in page.text
    saga_id = page.url.path.rpartition("/")[2]
    assert server.api.get(f"/conv/{saga_id}", headers=BROWSER, follow_redirects=True).url == page.url


def test_with_couchdb_conv_gives_the_stored_record(tmp_path, pouchdb):
    table = pouchdb.record_table()
    variables = {f"DOCSAGA_RECORD__{name.upper()}": value for name, value in table.items()}
    with Served(tmp_path, "", **variables) as server:
        saga_id = upload(server, "report.docx").json()["document_id"]
        eventually(lambda: server.api.get(f"/conv/{saga_id}").json()["saga_state"] == "completed")
        eventually(lambda: server.status(saga_id)["progress"] is None)
        assert ">record<" in server.api.get(f"/conv/{saga_id}", headers=BROWSER, follow_redirects=True).text
        pouchdb.request("PUT", table["files_database"], "Old Id/1", json={"name": "old.docx"})
        for record_id in (saga_id, "Old Id/1"):
            stored = pouchdb.request("GET", table["files_database"], record_id).json()
            assert server.api.get(f"/conv/{record_id}").json() == stored
        for record_id in ("_all_docs", "%2E%2E", "nobody"):
            assert server.api.get(f"/conv/{record_id}").status_code == 404


def test_a_record_in_couchdb_is_given_only_within_a_tokens_reach(tmp_path, pouchdb):
    table = pouchdb.record_table()
    variables = {f"DOCSAGA_RECORD__{name.upper()}": value for name, value in table.items()}
    guest = {"Authorization": "Bearer guest"}
    with Served(tmp_path, 'tokens.guest = {secret = "guest", role = "submitter", sources = []}', **variables) as server:
        own, other = (
            server.api.post("/upload", files={"file": ("a.txt", b"Words")}, headers=headers).json()["document_id"]
            for headers in (guest, None)
        )
        pouchdb.request("PUT", table["files_database"], "old", json={"name": "old.docx"})
        eventually(lambda: all("_rev" in server.api.get(f"/conv/{each}").json() for each in (own, other, "old")))
        assert "_rev" in server.api.get(f"/conv/{own}", headers=guest).json()
        assert [server.api.get(f"/conv/{each}", headers=guest).status_code for each in (other, "old")] == [404, 404]
