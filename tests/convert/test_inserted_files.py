from base64 import b64encode
from email.message import EmailMessage

import pytest

from tests.convert.making import codes, convert, image, pack, paragraph, stored, texts, unpack, word


def inserting(content, content_type="text/html"):
    body = paragraph("Before") + '<w:altChunk r:id="chunk"/>' + paragraph("After")
    parts = unpack(word(body, {"chunk.bin": content}, chunk=("aFChunk", "chunk.bin")))
    declared = f'<Default Extension="bin" ContentType="{content_type}"/></Types>'.encode()
    return pack(parts | {"[Content_Types].xml": parts["[Content_Types].xml"].replace(b"</Types>", declared)})


def test_a_web_page_is_read_in_place_with_its_structure_and_pictures():
    picture = f'<img alt="Newt" src="data:image/png;base64,{b64encode(image()).decode()}">'
    page = f"<p>Lead</p><h1>Pond</h1><p>Nine <b>newts</b>, seen.</p><ol><li>One <i>egg</i></li></ol><p>{picture}</p>"
    conversion = convert(inserting(f"{page}<script>alert(1)</script>"))
    assert conversion.markdown == (
        "Before\n\nLead\n\n## Pond\n\nNine **newts**, seen.\n\n1. One *egg*\n\n![Newt](pictures/001.png)\n\nAfter\n"
    )
    assert (stored(conversion), conversion.warnings) == ([image()], [])


@pytest.mark.parametrize(
    ("content", "content_type"),
    [
        ('<meta charset="windows-1251"><p>Пруд</p>'.encode("cp1251"), "text/html"),
        ("Пруд\r\n".encode("utf-16"), "text/plain"),
        (rb"{\rtf1\ansi\ansicpg1251 \'cf\'f0\'f3\'e4\par}", "application/rtf"),
        (word(paragraph("Пруд")), "application/octet-stream"),
    ],
    ids=["declared code page", "plain text", "RTF", "Word document"],
)
def test_each_kind_of_inserted_file_gives_its_text(content, content_type):
    assert texts(convert(inserting(content, content_type)).markdown, "p") == ["Before", "Пруд", "After"]


def test_a_web_archive_brings_its_pictures():
    archive = EmailMessage()
    archive.set_content('<html><p>Pond <img src="cid:newt"></p></html>', subtype="html")
    archive.add_related(image(), "image", "png", cid="<newt>")
    conversion = convert(inserting(bytes(archive), "message/rfc822"))
    assert ("Pond ![](pictures/001.png)" in conversion.markdown, stored(conversion)) == (True, [image()])


def test_hidden_text_and_a_picture_on_the_disk_are_left_out_with_warnings(tmp_path):
    (local := tmp_path / "local.png").write_bytes(image())
    conversion = convert(inserting(f'<p style="display: none">Secret</p><img src="{local.as_uri()}">'))
    assert "Secret" not in conversion.markdown
    assert (conversion.pictures, codes(conversion)) == ([], ["hidden_content", "picture_linked"])
