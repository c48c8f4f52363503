"""Who may do what, on a server that mirrors two departments."""

import json
import re
import time
from email.message import EmailMessage
from pathlib import Path
from types import SimpleNamespace
from typing import get_args

import pytest
from fastapi.routing import iter_route_contexts

from docsaga.http.app import build_app
from docsaga.reports.sources import Condition
from tests.http.documents import png, word_file
from tests.http.served import Served, eventually
from tests.servers.process import fresh_name

STEPS = Path(__file__).with_name("steps.py")
ROLES = ("reader", "submitter", "reviewer", "admin")
LIMITED = tuple(f"wiki-{role}" for role in ROLES)


def table(name, role, sources=None, secret=None):
    limit = "" if sources is None else f"sources = {json.dumps(sources)}\n"
    return f'\n[tokens.{name}]\nsecret = "{secret or f"secret-of-{name}"}"\nrole = "{role}"\n{limit}'


SETTINGS = f"""
destinations.public = {{ type = "folder", path = "public" }}
destinations.personnel = {{ type = "folder", path = "personnel" }}
sync.wiki = {{ source = "wiki", to = "public", pipeline = "approved" }}
sync.hr = {{ source = "hr", to = "personnel" }}
convert.chunks = true

[pipelines.approved]
deliver = true
steps.approval = {{ handler = "{STEPS}:approve", concurrency = 1 }}
steps.index = {{ handler = "{STEPS}:name_approvers", after = "approval", concurrency = 1 }}
"""
SETTINGS += "".join(table(role, role) + table(f"wiki-{role}", role, ["wiki"]) for role in ROLES)
SETTINGS += table("hr-submitter", "submitter", ["hr"]) + table("guest", "submitter", [])

ALL = {*ROLES, *LIMITED}
SUBMITTERS, REVIEWERS, ADMINS = ({role, f"wiki-{role}", "admin", "wiki-admin"} for role in ROLES[1:])
ALLOWED = {
    "GET /healthz": ALL,
    "HEAD /healthz": ALL,
    "GET /readyz": ALL,
    "HEAD /readyz": ALL,
    "GET /openapi.json": ALL,
    "HEAD /openapi.json": ALL,
    "POST /session": ALL,
    "DELETE /session": ALL,
    "GET /": ALL,
    "GET /docs": ALL,
    "GET /documents/{id}": ALL,
    "GET /documents/{id}/replay": ALL,
    "GET /sources": ALL,
    "GET /sources/{name}/files": ALL,
    "GET /participants": set(ROLES),
    "GET /dead-letters": {"admin"},
    "GET /metrics": set(ROLES),
    "GET /api/participants": set(ROLES),
    "GET /api/dead-letters": {"admin"},
    "GET /api/sources": ALL,
    "GET /api/sources/{name}/files": ALL,
    "POST /api/sources/{name}/sync": ADMINS,
    "POST /api/sources/{name}/allow": ADMINS,
    "POST /api/sources/{name}/dismiss": ADMINS,
    "GET /api/counts": ALL,
    "GET /api/stream": ALL,
    "GET /api/documents": ALL,
    "POST /api/documents": SUBMITTERS,
    "GET /api/documents/{id}": ALL,
    "GET /api/documents/{id}/events": ALL,
    "GET /api/documents/{id}/stream": ALL,
    "GET /api/documents/{id}/markdown": ALL,
    "GET /api/documents/{id}/chunks": ALL,
    "GET /api/documents/{id}/pictures/{name}": ALL,
    "GET /api/documents/{id}/results": ALL,
    "GET /api/documents/{id}/zip": ALL,
    "GET /api/documents/{id}/original": REVIEWERS,
    "POST /api/documents/{id}/signal": REVIEWERS,
    "POST /api/documents/{id}/retry": ADMINS,
    "POST /api/documents/{id}/reconvert": ADMINS,
    "POST /api/documents/{id}/cancel": ADMINS,
    "DELETE /api/documents/{id}": ADMINS,
    "POST /api/retries": ADMINS,
    "POST /api/reconversions": ADMINS,
    "POST /upload": SUBMITTERS,
    "GET /conv/{id}": ALL,
}
"""By route, the tokens that may use it."""


class Company(Served):
    def ask(self, token, route, **options):
        headers = {"Authorization": f"Bearer secret-of-{token}", **options.pop("headers", {})}
        response = self.api.request(*route.split(), headers=headers, **options)
        self.api.cookies.clear()
        return response

    def upload(self, token, name, content=b"Words", headers=(), **parameters):
        options = {"params": {"name": name, "wait": 100, **parameters}, "content": content, "headers": dict(headers)}
        return self.ask(token, "POST /api/documents", **options)

    def mirrored(self, source, name, content, state="completed"):
        """The id of a new file's document, once that is in the state."""
        (self.folder / source / name).write_bytes(content)
        self.api.post(f"/api/sources/{source}/sync")
        listed = f"/api/documents?q={name}&state={state}"
        return eventually(lambda: self.api.get(listed).json()["documents"])[0]["id"]

    def waiting(self):
        self.tell_review("wait", name := f"{fresh_name()}.txt")
        return self.mirrored("wiki", name, name.encode(), "waiting")


@pytest.fixture(scope="module")
def company(tmp_path_factory):
    folder = tmp_path_factory.mktemp("company")
    for source in ("wiki", "hr"):
        (folder / source).mkdir()
    (folder / "wiki" / "layoffs.exe").write_bytes(b"MZ")
    with Company(folder, SETTINGS) as served:
        served.page = served.mirrored("wiki", "page.docx", word_file(["Welcome"], [png(1)]))
        served.salaries = served.mirrored("hr", "salaries.docx", word_file(["Pay"], [png(2)]))
        yield served


def routes_of_the_app():
    app = build_app(SimpleNamespace(access=SimpleNamespace(open_session=lambda: None, close_session=lambda: None)))
    routes = [route for route in iter_route_contexts(app.routes) if route.path != "/static"]
    return {f"{method} {route.path_format}" for route in routes for method in route.methods}


def call(company, token, route, saga_id, source):
    """Every change but a delete is asked for in a way that leaves a completed document as it is."""
    options = {
        "POST /api/documents": {"params": {"name": "note.txt"}, "content": b"Words"},
        "POST /upload": {"files": {"file": ("note.txt", b"Words")}},
        "POST /api/documents/{id}/signal": {"json": {"step": "approval"}},
        "POST /api/documents/{id}/reconvert": {"params": {"outdated": True}},
        "POST /api/sources/{name}/allow": {"params": {"hold": "none"}},
    }.get(route, {"params": {"wait": 0}} if route.endswith("/stream") else {})
    return company.ask(token, route.format(id=saga_id, name="001.png" if "pictures" in route else source), **options)


def test_every_route_holds_every_token_to_its_role_and_its_sources(company):
    described = company.api.get("/openapi.json").json()["paths"]
    in_the_file = {f"{method.upper()} {path}" for path, methods in described.items() for method in methods}
    assert in_the_file | routes_of_the_app() == ALLOWED.keys()

    for route, allowed in ALLOWED.items():
        for token in sorted(ALL):
            is_delete = route == "DELETE /api/documents/{id}" and token in allowed
            saga_id = company.mirrored("wiki", f"{fresh_name()}.txt", b"Old") if is_delete else company.page
            response = call(company, token, route, saga_id, "wiki")
            if token not in allowed:
                assert (response.status_code, response.json()["code"]) == (403, "forbidden"), (route, token)
            else:
                is_too_late = route.endswith(("/signal", "/cancel", "/allow", "/dismiss"))
                is_reviewed = route.endswith("/original") and token not in ADMINS
                expected = (409,) if is_too_late else (410,) if is_reviewed else (200, 202, 204)
                assert response.status_code in expected, (route, token)
            if token in LIMITED:
                assert not re.search(r"salaries|personnel|\bhr\b", response.text), (route, token)
            if token in LIMITED and "{" in route:
                outside = call(company, token, route, company.salaries, "hr")
                absent = call(company, token, route, "nothing", "nothing")
                assert outside.status_code == absent.status_code == (404 if token in allowed else 403), (route, token)
                assert re.sub(rf"{company.salaries}|\bhr\b", "nothing", outside.text) == absent.text
    assert company.status(company.salaries)["state"] == "completed"


def test_counts_searches_filters_and_bulk_changes_stay_within_the_sources(company):
    broken = company.mirrored("hr", "broken.docx", b"PK\3\4 is all that there is", "failed")
    version = company.status(broken)["version"]
    for path in ("/api/counts?q=salaries", "/api/counts?state=failed"):
        assert company.ask("reader", f"GET {path}").json() and not company.ask("wiki-admin", f"GET {path}").json()
    assert company.ask("wiki-reader", "GET /api/documents?q=salaries").json()["documents"] == []
    for source in ("hr", "nothing", company.folder / "hr"):
        detail = company.ask("wiki-reader", f"GET /api/documents?source={source}").json()["detail"]
        assert detail == f"No source is called '{source}'. This token has wiki."
    assert company.ask("wiki-admin", "POST /api/retries").json() == {"retried": 0, "refused": {}}
    assert company.api.post("/api/retries?source=").status_code == 422
    assert company.status(broken)["version"] == version


def test_a_stream_is_not_even_woken_by_a_document_outside_its_sources(company):
    with company.api.stream("GET", "/api/stream", headers={"Authorization": "Bearer secret-of-guest"}) as stream:
        chunks = stream.iter_text()
        next(chunks)
        opened_at = time.monotonic()
        company.upload("admin", f"{fresh_name()}.txt")
        own = company.upload("guest", f"{fresh_name()}.txt").json()["id"]
        comments = 0
        while (chunk := next(chunks)) == ":\n\n":
            comments += 1
        # A quiet stream gets a comment every 15 seconds.
        assert own in chunk and comments <= (time.monotonic() - opened_at) // 15


def test_a_limited_submitters_upload_is_its_own_and_tells_it_nothing_of_others(company):
    name, key = f"{fresh_name()}.txt", {"Idempotency-Key": "order-1"}
    others = [company.upload("admin", name, headers=key, pipeline="approved"), company.upload("hr-submitter", name)]
    first, again = (company.upload("wiki-submitter", name, headers=headers) for headers in (key, {}))
    own = first.json()

    assert [each.headers.get("Docsaga-Duplicate") for each in (*others, first, again)] == [None, None, None, "true"]
    assert own["id"] == again.json()["id"] and own["id"] not in [each.json()["id"] for each in others]
    assert (own["pipeline"], [each["destination"] for each in own["outputs"]]) == ("approved", ["public"])
    readers = {token for token in (*ALL, "hr-submitter") if company.ask(token, f"GET /conv/{own['id']}").is_success}
    assert readers == {*ROLES, "wiki-submitter"}
    assert company.upload("admin", name, id=own["id"], pipeline="approved").json()["code"] == "id_taken"
    for option, taken in (("id", company.salaries), ("to", "personnel"), ("pipeline", "default")):
        real, absent = (company.upload("wiki-submitter", name, **{option: value}) for value in (taken, "nothing"))
        assert (real.status_code, real.text) == (403, absent.text)


def test_the_upload_of_a_token_without_a_destination_is_converted_and_delivered_nowhere(company):
    document = company.upload("guest", f"{fresh_name()}.txt").json()
    assert (document["state"], document["outputs"]) == ("completed", [])
    assert company.ask("guest", f"GET /api/documents/{document['id']}/markdown").text.strip() == "Words"


def test_one_tokens_idempotency_key_does_not_swallow_anothers_request(company):
    name, key = f"{fresh_name()}.txt", {"Idempotency-Key": "order-2"}
    (saga_id,) = {company.upload(token, name, headers=key).json()["id"] for token in ("admin", "submitter", "admin")}
    events = company.api.get(f"/api/documents/{saga_id}/events").json()
    assert [event["actor"] for event in events if event["type"] == "Requested"] == ["admin", "submitter"]


def test_skipped_and_withdrawn_files_are_for_admins_only(company):
    withdrawn = company.mirrored("wiki", "dismissal.txt", b"Private")
    (company.folder / "wiki" / "dismissal.txt").unlink()
    company.api.delete(f"/api/documents/{withdrawn}?wait=100").raise_for_status()
    paths = ("/", "/sources", "/api/sources", "/api/sources/wiki/files", "/api/documents", "/api/stream?wait=0")
    paths += tuple(f"/sources/wiki/files?condition={each}" for each in get_args(Condition))
    for token in ALL:
        seen = "".join(company.ask(token, f"GET {path}").text for path in paths)
        assert ("layoffs" in seen, "dismissal" in seen) == (token == "admin", token in ADMINS), token
        assert company.ask(token, f"GET /documents/{withdrawn}").status_code == (200 if token in ADMINS else 404)
    real, absent = (company.upload("submitter", "a.txt", id=each) for each in (withdrawn, f"nothing-{'0' * 16}"))
    assert (real.status_code, real.text) == (403, absent.text)


def test_a_file_that_has_become_private_is_for_admins_only_while_its_removal_is_held_back(company):
    names = [f"bonus-{number}.txt" for number in range(20)]
    for name in names:
        (company.folder / "hr" / name).write_text(name)
    eventually(lambda: len(company.api.get("/api/documents?q=bonus&state=completed").json()["documents"]) == len(names))
    for name in names:
        (company.folder / "hr" / name).chmod(0o600)
    held = "/api/sources/hr/files?condition=held"
    eventually(lambda: len(company.api.get(held).json()) == len(names))
    document = f"/api/documents/{company.api.get(held).json()[0]['id']}"
    for token in ROLES:
        seen = {"bonus-" in company.ask(token, f"GET {path}").text for path in (held, "/", "/api/stream?wait=0")}
        found = {company.ask(token, f"GET {document}{path}").status_code for path in ("", "/markdown", "/zip")}
        assert (any(seen), found) == ((True, {200}) if token == "admin" else (False, {404})), token
    for name in names:
        (company.folder / "hr" / name).chmod(0o644)
    eventually(lambda: company.ask("reader", f"GET {document}/markdown").is_success)


@pytest.mark.parametrize(
    ("token", "offered"),
    [
        ("reader", {"/participants"}),
        ("wiki-reader", set()),
        ("wiki-submitter", {"drop"}),
        ("wiki-reviewer", {"approve", "reject"}),
        ("wiki-admin", {"drop", "approve", "reject", "cancel", "delete", "sync"}),
        ("admin", {"drop", "approve", "reject", "cancel", "delete", "sync", "/participants", "/dead-letters"}),
    ],
)
def test_the_console_says_who_is_signed_in_and_offers_only_what_they_may_do(company, token, offered):
    with company.client(cookies=dict(company.ask(token, "POST /session").cookies)) as browser:
        pages = [browser.get(path).text for path in ("/", "/sources", f"/documents/{company.waiting()}")]
    assert all(f'<p id="who"><b>{token}</b>' in page for page in pages)
    controls = re.findall(
        r'id="(drop)"|id="([a-z]+)[^>]*data-(?:post|delete)|"(/participants|/dead-letters)"', "".join(pages)
    )
    assert {"".join(each) for each in controls} - {"retry"} == offered


def test_a_reviewer_gets_an_original_only_while_it_waits_and_a_reader_never(company):
    saga_id = company.waiting()
    route, name = f"GET /api/documents/{saga_id}/original", company.status(saga_id)["name"]
    assert company.ask("wiki-reviewer", route).text == name
    assert {
        token for token in ALL if "the original" in company.ask(token, f"GET /documents/{saga_id}").text
    } == REVIEWERS
    company.api.post(f"/api/documents/{saga_id}/signal?wait=100", json={"step": "approval"})
    assert {token for token in ALL if company.ask(token, route).is_success} == ADMINS


def who_reads(company, saga_id, revision, words):
    """The tokens that get the revision's content. Every route must agree, and the others must be told why not."""
    served = [
        f"/api/documents/{saga_id}~{revision}/{each}" for each in ("markdown", "chunks", "pictures/001.png", "zip")
    ]
    pages = [f"/documents/{saga_id}", *[f"/documents/{saga_id}?view=revisions&revision={revision}"] * (revision > 1)]
    readers = set()
    for token in ALL:
        statuses = {company.ask(token, f"GET {path}").status_code for path in served}
        statuses.add(company.ask(token, f"GET /api/documents/{saga_id}~{revision}/results").status_code)
        is_shown = {words in company.ask(token, f"GET {path}").text for path in pages}
        assert (statuses, is_shown) in (({200}, {True}), ({403}, {False}), ({404}, {False})), token
        readers |= {token} if statuses == {200} else set()
    return readers


def test_a_revision_that_waits_or_was_rejected_is_for_reviewers_only(company):
    company.tell_review("wait", name := f"{fresh_name()}.docx")
    saga_id = company.mirrored("wiki", name, word_file(["Draft"], [png(3)]), "waiting")
    signal = f"/api/documents/{saga_id}/signal?wait=100"
    assert who_reads(company, saga_id, 1, "Draft") == REVIEWERS
    assert "001.png" not in company.ask("reader", f"GET /documents/{saga_id}?view=pictures").text
    assert company.ask("reader", f"GET /api/documents/{saga_id}/markdown").json()["code"] == "not_approved"
    assert company.api.post(signal, json={"step": "approval", "fail": "No"}).json()["state"] == "failed"
    assert who_reads(company, saga_id, 1, "Draft") == REVIEWERS

    company.mirrored("wiki", name, word_file(["Agreed"], [png(3)]), "waiting")
    revision = company.api.post(signal, json={"step": "approval"}).json()["revision"]
    company.mirrored("wiki", name, word_file(["Rumour"], [png(4)]), "waiting")
    assert who_reads(company, saga_id, revision + 1, "Rumour") == REVIEWERS
    for path in (f"/documents/{saga_id}", f"/api/documents/{saga_id}/markdown"):
        assert "Agreed" in (text := company.ask("reader", f"GET {path}").text) and "This is the new" not in text
    company.api.post(signal, json={"step": "approval"})
    compared = f"GET /documents/{saga_id}?view=revisions"
    assert {token for token in ALL if "Agreed" in company.ask(token, compared).text} == REVIEWERS


def test_warnings_and_events_name_nothing_inside_a_revision_that_is_not_approved(company):
    company.tell_review("wait", name := f"{fresh_name()}.eml")
    mail = EmailMessage()
    mail["From"], mail["Subject"] = "ada@example.com", "Plans"
    mail.set_content("See inside.")
    mail.add_attachment(b"PK\3\4", "application", "zip", filename="dismissals.docx")
    saga_id = company.mirrored("wiki", name, mail.as_bytes(), "waiting")
    document = f"/api/documents/{saga_id}"
    statuses = (document, f"/api/documents?q={name}", f"/conv/{saga_id}", f"/documents/{saga_id}")
    events = (f"{document}/events", f"{document}/stream?wait=0")

    def told(paths, words="dismissals"):
        """The tokens that get the words. Every route must agree."""
        [tokens] = {frozenset(each for each in ALL if words in company.ask(each, f"GET {path}").text) for path in paths}
        return tokens

    assert told((*statuses, *events)) == told(events, '"output"') == REVIEWERS
    assert told((*statuses, *events), "attachment_left_out") == ALL
    company.api.post(f"{document}/signal?wait=100", json={"step": "approval", "fail": "No"})
    assert told(statuses) == REVIEWERS
    company.api.post(f"{document}/retry?wait=100")
    company.api.post(f"{document}/signal?wait=100", json={"step": "approval"})
    assert told(statuses) == ALL


@pytest.mark.parametrize("token", ["submitter", "wiki-submitter"])
def test_a_submitter_reads_its_own_upload_while_that_waits(company, token):
    company.tell_review("wait", name := f"{fresh_name()}.docx")
    saga_id = company.upload(token, name, word_file(["Mine"], [png(5)]), pipeline="approved").json()["id"]
    assert who_reads(company, saga_id, 1, "Mine") == {"reviewer", "admin", token}


def test_an_upload_under_a_documents_id_opens_no_revision_of_someone_elses(company):
    company.tell_review("wait", name := f"{fresh_name()}.txt")
    options = {"id": fresh_name(), "pipeline": "approved"}
    assert company.upload("admin", name, b"Theirs", **options).json()["state"] == "waiting"
    company.upload("submitter", name, b"Mine", **options)
    assert company.ask("submitter", f"GET /api/documents/{options['id']}/markdown").status_code == 403


def test_the_log_the_console_and_a_later_step_know_who_approved(company):
    saga_id = company.waiting()
    signal = f"POST /api/documents/{saga_id}/signal?wait=100"
    assert company.ask("wiki-reviewer", signal, json={"step": "approval"}).json()["state"] == "completed"
    assert company.api.get(f"/api/documents/{saga_id}/results").json()["index"] == {"approval": ["wiki-reviewer"]}
    company.api.post(f"/api/documents/{saga_id}/reconvert").raise_for_status()
    for shown in (company.run("log", saga_id).stdout, company.api.get(f"/documents/{saga_id}?view=events").text):
        assert f"submit requested by {Path(company.folder).owner()}" in shown
        assert "signal requested by wiki-reviewer" in shown
        assert "reconvert requested by DOCSAGA_TOKEN" in shown


def test_removing_or_changing_a_token_ends_its_sign_ins_and_streams_without_a_restart(tmp_path):
    names = ("removed", "promoted", "limited", "renewed", "unreadable", "kept")
    kept = table("kept", "reader")
    changed = table("promoted", "admin") + table("limited", "reader", []) + table("renewed", "reader", secret="new")
    changed += '[tokens.unreadable]\nsecret = { file = "removed" }\nrole = "reader"\n'

    def save(settings):
        (tmp_path / "draft").write_text(settings)
        (tmp_path / "draft").replace(tmp_path / "docsaga.toml")

    def signed_in():
        return [name for name in names if browsers[name].get("/api/counts").is_success]

    with Company(tmp_path, "".join(table(name, "reader") for name in names)) as server:
        browsers = {name: server.client(cookies=dict(server.ask(name, "POST /session").cookies)) for name in names}
        assert signed_in() == list(names)
        with (
            server.api.stream("GET", "/api/stream", headers={"Authorization": "Bearer secret-of-removed"}) as by_token,
            browsers["limited"].stream("GET", "/api/stream") as by_cookie,
        ):
            save(changed + kept)
            by_token.read(), by_cookie.read()
        assert signed_in() == ["kept"]
        assert [name for name in names if server.ask(name, "GET /").is_success] == ["promoted", "limited", "kept"]
        save("[half a table")
        eventually(lambda: signed_in() == ["kept"] and "The tokens stay as they were" in server.child.output())
        assert "secret-of" not in server.child.output()
        for browser in browsers.values():
            browser.close()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (table("ada", "owner"), "tokens.ada.role: .*Give one of .*'reviewer'"),
        (table("ada", "reader", secret="two words"), "tokens.ada: Its secret must hold"),
        (table("ada", "reader", secret="token-of-the-tests"), "tokens.ada: Another token has the same secret"),
        (table("DOCSAGA_TOKEN", "reader"), "is not DOCSAGA_TOKEN"),
    ],
)
def test_a_server_does_not_start_with_a_token_that_is_wrong(tmp_path, settings, message):
    server = Served(tmp_path, settings)
    with server.api:
        ran = server.run("serve", "--port", 0)
    assert ran.returncode == 2 and re.search(message, ran.stderr), ran.stderr
