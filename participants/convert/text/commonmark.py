"""Reads Markdown by way of the HTML that it stands for, so that no raw HTML in it reaches the output."""

from collections.abc import Callable
from functools import cache
from html import escape

from markdown_it import MarkdownIt
from markdown_it.token import Token
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.footnote import footnote_plugin
from mdit_py_plugins.front_matter import front_matter_plugin

from docsaga.participants.convert.context import Context, FileContext, ReadResult, engine_name
from docsaga.participants.convert.model import Block
from docsaga.participants.convert.text.decoding import decoded
from docsaga.participants.convert.text.footnotes import NOTE, NOTE_REFERENCE
from docsaga.participants.convert.text.html import page_blocks
from docsaga.participants.convert.text.named_tags import named_tags_plugin

RENDERINGS: dict[str, Callable[[Token], str]] = {
    "front_matter": lambda token: f'<pre><code class="language-yaml">{escape(token.content)}</code></pre>',
    "math_inline": lambda token: f'<math alttext="{escape(token.content)}"></math>',
    "math_block": lambda token: f'<p><math display="block" alttext="{escape(token.content)}"></math></p>',
    "footnote_ref": lambda token: f'<{NOTE_REFERENCE} number="{token.meta["id"] + 1}"></{NOTE_REFERENCE}>',
    "footnote_open": lambda token: f'<{NOTE} number="{token.meta["id"] + 1}">',
    "footnote_close": lambda _: f"</{NOTE}>",
    **dict.fromkeys(["footnote_block_open", "footnote_block_close", "footnote_anchor"], lambda _: ""),
}


def read_markdown(content: bytes, context: FileContext) -> ReadResult:
    context.check_markup(len(content))
    return markdown_blocks(content, context), engine_name("markdown-it-py")


def markdown_blocks(content: bytes, context: Context) -> list[Block]:
    return page_blocks(_parser().render(decoded(content, notices=context.notices)), context)


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("js-default", {"html": True}).use(front_matter_plugin).use(footnote_plugin, inline=False)
    parser.use(named_tags_plugin)
    # Two prices in a line are no formula.
    parser.use(dollarmath_plugin, allow_labels=False, allow_space=False, allow_digits=False)
    for name in RENDERINGS:
        parser.add_render_rule(name, lambda _, tokens, index, *__: RENDERINGS[tokens[index].type](tokens[index]))
    return parser
