import re
import unicodedata

import pytest
from playwright.sync_api import expect

from tests.http.console.browsing import (
    PHONE,
    button,
    expect_no_sideways_scroll,
    refresh,
)
from tests.http.served import eventually
from tests.servers.process import fresh_name


@pytest.fixture(scope="module")
def failures(server):
    """The word in the ids of 101 failed documents. They have 14 causes, of which cause_13 is the rarest."""
    word = fresh_name()
    for number in range(101):
        parameters = {"pipeline": "sum", "id": f"{word}-{number}"}
        server.api.post("/api/documents", params=parameters, json={"fail": f"cause_{number % 13 if number else 13}"})
    eventually(lambda: {each["state"] for each in server.api.get(f"/api/counts?q={word}").json()} == {"failed"})
    return word


def test_every_cause_has_a_chip_and_one_that_is_on_always_shows(page, failures):
    chips, chosen = page.locator(".chip"), page.locator(".chip[aria-current]")
    page.goto(f"/?q={failures}")
    page.get_by_role("link", name="2 more causes").click()
    expect(chips).to_have_count(14)
    page.goto(f"/?q={failures}&code=cause_13")
    expect(chosen).to_have_text("cause_13 1")
    page.get_by_role("searchbox").fill(f"{failures}-100")
    page.keyboard.press("Enter")
    expect(chosen).to_have_text("cause_13 0")
    chosen.click()
    expect(page.locator("tbody tr")).to_have_count(1)


def test_the_pager_goes_back_through_the_same_pages(page, failures):
    def turn(name):
        with page.expect_navigation():
            page.get_by_role("link", name=name).click()
        return page.locator("tbody small").all_inner_texts()

    page.goto(f"/?q={failures}")
    first, second, third = page.locator("tbody small").all_inner_texts(), turn("Older"), turn("Older")
    assert (len({*first, *second, *third}), len(third)) == (101, 1)
    assert [turn("Newer"), turn("Newer")] == [second, first]
    assert "cursor" not in page.url


def test_a_phone_shows_the_reason_and_all_of_a_long_name(page, server):
    name = f"{fresh_name()}-{'minutes_of_the_board_' * 5}final-2.docx"
    server.finish(b"", name=name)
    page.set_viewport_size(PHONE)
    page.goto(f"/?q={name[:17]}")
    expect(page.locator(".reason")).to_be_visible()
    expect(page.locator(".reason")).to_contain_text("empty It is empty.")
    box = page.get_by_role("link", name=name).bounding_box()
    assert box["x"] + box["width"] <= PHONE["width"]
    expect_no_sideways_scroll(page)


def test_a_bulk_retry_takes_what_its_dialog_named_and_nothing_that_failed_since(page, server):
    def fail(name):
        failure = server.tell_review("fail", name := f"{word}-{name}.txt")
        status = server.finish(b"text", name=name, pipeline="reviewed")
        failure.unlink()
        return status

    word = fresh_name()
    chosen, other = fail("chosen"), server.finish(b"", name=f"{word}-empty.docx")
    page.goto("/")
    page.keyboard.press("/")
    page.keyboard.type(f"{word}\n")
    page.wait_for_url(f"**/?q={word}")
    expect(page.get_by_role("link", name=re.compile(r"failed\s*2", re.IGNORECASE))).to_be_visible()
    page.get_by_role("link", name="turned_down 1").click()
    page.wait_for_url("**/*code=turned_down")
    button(page, "Retry 1").click()
    later = fail("later")
    refresh(page)
    expect(page.locator("#retry-all")).to_have_text("Retry 2")
    page.get_by_role("dialog").get_by_role("button", name="Retry 1").click()
    expect(page.locator("#toasts")).to_have_text("Retrying 1.")
    assert server.status(chosen["id"], wait=100)["state"] == "completed"
    assert [server.status(each["id"]) for each in (other, later)] == [other, later]


def test_a_search_ignores_case_and_the_form_of_accents_in_any_script(either):
    server, page = either
    word = fresh_name()
    for name in ("Договор müller café", "Договор müller tea"):
        server.post(b"text", name=f"{word} {name}.txt")
    page.goto(f"/?q={word}")
    page.get_by_role("searchbox").fill(f"{word} договор MÜLLER {unicodedata.normalize('NFD', 'café')}")
    page.keyboard.press("Enter")
    expect(page.locator("tbody a")).to_have_text([f"{word} Договор müller café.txt"])


def test_a_cancelled_document_says_what_is_delivered(page, server):
    word = fresh_name()
    revised = server.finish(b"text", name=f"{word}-revised.txt", pipeline="approved")["id"]
    server.tell_review("wait", f"{word}-revised.txt")
    server.api.post(f"/api/documents/{revised}/reconvert?wait=100")
    server.tell_review("wait", f"{word}-new.txt")
    new = server.finish(b"text", name=f"{word}-new.txt", pipeline="approved")["id"]
    for saga_id in (revised, new):
        server.api.post(f"/api/documents/{saga_id}/cancel?wait=100")
    page.goto(f"/?q={word}")
    expect(page.locator(".reason")).to_contain_text(["Nothing is delivered", "out of date"])
