import asyncio
import sys

from mcp import Client, StdioServerParameters

from tests.convert.making import pack, pdf, typed
from tests.examples.installing import FOLDER, copy_example

QUESTION = "How long is my annual vacation?"


def handbook(days):
    def page(heading, sentence):
        def draw(canvas):
            canvas.setFont("Helvetica-Bold", 20)
            canvas.drawString(72, 700, heading)
            canvas.setFont("Helvetica", 11)
            typed(sentence, top=660)(canvas)

        return draw

    return pdf(
        page("Travel", "Take the train whenever the journey is shorter than five hours."),
        page("Leave", f"Every employee gets {days} days of paid holiday each year."),
        page("Laptops", "A broken computer is replaced by the help desk within a week."),
    )


def test_an_assistant_gets_the_file_and_the_page_before_and_after_an_edit(site):
    copy_example("assistant", site)
    site.environment["HF_HOME"] = str(FOLDER / "models")
    site.write("drive/handbook.pdf", handbook(25))
    site.write("drive/site.zip", pack({"canteen.pdf": pdf(typed("Menu"), typed("Soup is served at noon."))}))

    async def ask_around_an_edit():
        server = StdioServerParameters(command=sys.executable, args=[str(site / "server.py")], env=site.environment)
        async with Client(server) as client:

            async def ask(question):
                return (await client.call_tool("search", {"question": question})).structured_content["result"]

            before, lunch = await ask(QUESTION), await ask("When can I have lunch?")
            site.write("drive/handbook.pdf", handbook(30))
            site.call("sync")
            return before, lunch, await ask(QUESTION)

    site.call("sync")
    before, lunch, after = asyncio.run(ask_around_an_edit())

    assert (before[0]["file"], before[0]["pages"], "25 days" in before[0]["text"]) == ("handbook.pdf", [2], True)
    assert (lunch[0]["file"], lunch[0]["member"]) == ("site.zip", "canteen.pdf")
    assert (after[0]["file"], after[0]["pages"], "30 days" in after[0]["text"]) == ("handbook.pdf", [2], True)
    assert not any("25 days" in passage["text"] for passage in after)
    assert site.json("results", "drive/handbook.pdf", "embed") == [{"chunks": 3, "embedded": 1}]
