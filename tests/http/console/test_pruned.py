import pytest
from playwright.sync_api import expect

from tests.http.console.browsing import expect_loaded


@pytest.fixture(scope="module")
def pruned(front):
    """The ids of a completed document and of a failed one, without their working copies and their history."""
    completed, (failed, _) = front.finish(pipeline="reviewed")["id"], front.reviewed("fail")
    front.status(failed, wait=100)
    assert front.run("prune", "--older-than", "0", "--history", "0").returncode == 0
    return completed, failed


def test_a_failed_document_offers_nothing_that_is_gone(front_page, pruned):
    page = front_page
    page.goto(f"/documents/{pruned[1]}?view=pictures")
    expect(page.locator("#head .actions > *")).to_have_text(["Delete"])
    expect(page.locator("#head")).to_contain_text("was pruned. Submit the file again")
    expect(page.locator("#tab")).to_contain_text("The pictures were pruned")
    page.goto(f"/?q={pruned[1]}")
    expect(page.locator("tbody tr")).to_have_count(1)
    expect(page.locator("#retry-all")).to_have_count(0)


def test_a_completed_document_shows_what_is_delivered_and_explains_the_rest(front_page, front, pruned):
    page, saga_id = front_page, pruned[0]
    for path in front.folder.glob(f"*/{saga_id}/pictures/001.png"):
        path.unlink()
    page.goto(f"/documents/{saga_id}")
    page.locator(".prose").hover()
    expect(page.locator(".prose")).to_contain_text("Not available")
    page.get_by_role("link", name="Results").click()
    expect(page.locator("#tab")).to_contain_text("Its result was pruned.")
    page.get_by_role("link", name="Pictures").click()
    expect(page.get_by_role("link", name="001.png")).to_contain_text("Not available")
    expect_loaded(page.locator(".gallery img"))
    page.get_by_role("link", name="Download zip").click()
    expect(page.get_by_role("main")).to_contain_text("001.png is in neither the working store nor a destination")


def test_the_timeline_says_where_the_history_starts_and_goes_on_from_there(front_page, front, pruned):
    page, version = front_page, front.status(pruned[1])["version"]
    front.api.delete(f"/api/documents/{pruned[1]}?wait=100")
    page.goto(f"/documents/{pruned[1]}?at=1")
    expect(page.locator("#history-start")).to_contain_text(f"The history starts at version {version},")
    expect(page.locator("#then")).to_contain_text(f"In the past: version {version} of")
    expect(page.locator("#version")).to_have_attribute("min", str(version))
    expect(page.locator("#tab")).to_contain_text(f"history up to version {version - 1} pruned")
    expect(page.locator(".chart")).to_contain_text("Delete")
