import socket

import pytest
from playwright.sync_api import expect

from tests.http.console.browsing import PHONE, button, choose, expect_loaded, expect_state
from tests.http.documents import slides, word_file
from tests.servers.process import LOOPBACK, fresh_name


def test_every_page_of_a_long_sheet_has_its_header_with_the_pager_and_the_scrollbar_in_reach(page, server):
    header = [f"Account{column}" for column in range(30)]
    rows = [",".join(f"-{row}{column}.123456789012345" for column in range(30)) for row in range(1, 170)]
    saga_id = server.finish("\n".join([",".join(header), *rows]).encode(), name=f"{fresh_name()}.csv")["id"]
    page.goto(f"/documents/{saga_id}")
    page.get_by_role("link", name="Next").first.click()
    expect(page.get_by_label("Page").first).to_have_value("2")
    expect(page.get_by_label("Page").first).to_be_in_viewport()
    expect(page.locator(".prose th")).to_have_text(header)
    assert page.locator(".prose table").bounding_box()["height"] < page.viewport_size["height"]
    expect(page.locator(".prose thead")).to_have_css("position", "sticky")
    for tab in ("Events", "Markdown"):
        page.get_by_role("link", name=tab).click()
        expect(page.locator("#tabs [aria-current]")).to_contain_text(tab)
    expect(page.get_by_label("Page").first).to_have_value("2")


def test_a_tall_header_does_not_cover_its_rows(page, server):
    header = ["explanation " * 59, *(f"Account{column}" for column in range(30))]
    rows = "\n".join(",".join(map(str, range(row, row + 31))) for row in range(40))
    content = f"{','.join(header)}\n{rows}".encode()
    page.goto(f"/documents/{server.finish(content, name=f'{fresh_name()}.csv')['id']}")
    page.locator(".prose tr:last-child td").first.hover()  # It waits until nothing is in the way.
    expect(page.locator(".prose thead")).to_have_css("position", "static")


def test_on_a_phone_warnings_come_before_the_text(page, server):
    page.set_viewport_size(PHONE)
    page.goto(f"/documents/{server.finish(b'Text', name=f'{fresh_name()}.txt', pipeline='reviewed')['id']}")
    assert page.locator("#warnings").bounding_box()["y"] < page.locator("#content").bounding_box()["y"]


def test_formulas_and_footnotes_keep_their_text(page, server):
    text = "Mass $m_{a} \\, n_{b} \\{x\\}$ is noted.[^1]\n\n[^1]: First.\n\n    Second **part**.\n"
    page.goto(f"/documents/{server.finish(text.encode(), name=f'{fresh_name()}.md')['id']}")
    expect(page.locator(".prose code")).to_have_text(r"$m_{a} \, n_{b} \{x\}$")
    expect(page.locator(".prose dd p")).to_have_text(["First.", "Second part."])


def test_a_search_ignores_accents_and_the_order_of_words(either):
    (server, page), word = either, fresh_name()
    for name in ("Отчёт", "ДОГОВОР поставки №7", "договор №9"):
        server.finish(b"Text", name=f"{name} {word}.txt")
    for search, found in (("отчет", "Отчёт"), ("№7 договор", "ДОГОВОР поставки №7")):
        page.goto("/")
        page.get_by_role("searchbox").fill(f"{word} {search}")
        page.keyboard.press("Enter")
        expect(page.locator("td.name a")).to_have_text([f"{found} {word}.txt"])


def test_new_events_leave_a_selection_in_the_preview_alone(page, server):
    saga_id, hold = server.reviewed("hold")
    page.goto(f"/documents/{saga_id}")
    page.locator(".prose h1").select_text()
    hold.unlink()
    expect_state(page, "completed")
    assert page.evaluate("getSelection().toString()").strip() == "Solar park: annual report"


def test_a_hostile_name_text_and_svg_run_nothing_and_fetch_nothing(page, server):
    page.goto("/")
    with socket.create_server((LOOPBACK, 0)) as elsewhere:
        address = f"http://{LOOPBACK}:{elsewhere.getsockname()[1]}"
        svg = f"""<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9" onload="alert(1)">
            <script>fetch("{address}")</script><image href="{address}/a.png" width="9" height="9"/></svg>"""
        text = f'<script>alert(1)</script> <img src="{address}"> ![]({address}/b.png)'
        name = f'"><img src=x onerror=alert(1)>{fresh_name()}.docx'
        dialogs = []
        page.on("dialog", lambda dialog: (dialogs.append(dialog.message), dialog.dismiss()))
        choose(page, name, word_file([text], [svg.encode()]))
        page.get_by_role("link", name=name).click()
        expect(page.locator(".prose")).to_contain_text(text)
        expect(page.get_by_role("heading", name=name)).to_be_visible()
        expect_loaded(picture := page.locator(".prose img"))
        with page.expect_download() as download:
            page.evaluate("address => { location = address }", picture.get_attribute("src"))
        assert download.value.suggested_filename == "001.svg"
        elsewhere.setblocking(False)
        with pytest.raises(BlockingIOError):
            elsewhere.accept()
    assert dialogs == []


def test_text_from_right_to_left_keeps_its_direction_after_a_page_marker(page, server):
    page.goto(f"/documents/{server.finish(slides('مرحبا بالعالم'), name=f'{fresh_name()}.pptx')['id']}")
    expect(page.locator(".prose aside")).to_have_text("Page 1")
    expect(page.locator(".prose")).to_have_css("direction", "rtl")


def test_backticks_in_a_name_stay_in_its_error(page, server):
    status = server.finish(b"", name=(name := f"a `b` {fresh_name()}.docx"))
    page.goto(f"/documents/{status['id']}")
    expect(page.locator(".notice.failed")).to_contain_text(f"{name} is empty.")


def test_a_command_in_a_refusal_is_shown_as_code(page, server):
    saga_id, hold = server.reviewed("hold")
    page.goto(f"/documents/{saga_id}")
    button(page, "Cancel").click()
    hold.unlink()
    server.status(saga_id, wait=100)
    button(page, "Cancel the run").click()
    expect(page.locator("#toasts code")).to_have_text("delete")
