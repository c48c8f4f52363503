"""Keeps the nesting of a list that goes on over pages."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import pairwise, takewhile

from msgspec import structs

from docsaga.participants.convert import model
from docsaga.participants.convert.pdf.page_content import PageBlock, PageContent
from docsaga.participants.convert.pdf.rules import TOLERANCE_POINTS
from docsaga.participants.convert.pdf.running_headers import RunningHeaders


def with_depths_continued(pages: list[PageContent], running: RunningHeaders) -> list[PageContent]:
    """An item at the top of a page is as deep as one that ended the page before, and was set in as far."""
    done = pages[:1]
    for page in pages[1:]:
        before = list(takewhile(_is_item, _body(done[-1], reversed(done[-1].pieces), running)))
        body = list(_body(page, page.pieces, running)) if before else []
        # The rest of the last item may come first.
        start = 1 if body and not _is_item(body[0]) and body[0].box.left > before[0].box.left + TOLERANCE_POINTS else 0
        deeper = {
            id(piece): structs.replace(piece, block=structs.replace(piece.block, depth=_depth(level)))
            for piece in takewhile(_is_item, body[start:])
            if (level := next((b for b in before if abs(b.box.left - piece.box.left) < TOLERANCE_POINTS), None))
            and _depth(level) > _depth(piece)
        }
        done.append(structs.replace(page, pieces=[deeper.get(id(p), p) for p in page.pieces]) if deeper else page)
    return done


def with_nested_items_together(pages: list[PageContent], running: RunningHeaders) -> list[PageContent]:
    """A footer or a header would end the list, and so part an item from those under it. Each moves on its own page."""
    pieces = [list(page.pieces) for page in pages]
    for (before, ending), (page, opening) in pairwise(zip(pages, pieces, strict=True)):
        first = next((p for p in opening if not (_is_rest(p) or running.contains(page, p))), None)
        if first is None or not _depth(first):
            continue
        footers = list(takewhile(partial(running.contains, before), reversed(ending)))
        del ending[len(ending) - len(footers) :]
        at = len(ending) - len(list(takewhile(_is_under_item, reversed(ending))))
        at -= bool(at) and _is_item(ending[at - 1])
        ending[at:at] = reversed(footers)
        headers = [piece for piece in opening[: opening.index(first)] if not _is_rest(piece)]
        opening[:] = [piece for piece in opening if piece not in headers]
        at = len(list(takewhile(_is_under_item, opening)))
        opening[at:at] = headers
    return [structs.replace(page, pieces=own) for page, own in zip(pages, pieces, strict=True)]


def _body(page: PageContent, pieces: Iterable[PageBlock], running: RunningHeaders) -> Iterator[PageBlock]:
    return (piece for piece in pieces if not running.contains(page, piece))


def _is_item(piece: PageBlock) -> bool:
    return isinstance(piece.block, model.ListItem)


def _depth(piece: PageBlock) -> int:
    return piece.block.depth if isinstance(piece.block, model.ListItem) else 0


def _is_rest(piece: PageBlock) -> bool:
    return isinstance(piece.block, model.Paragraph) and piece.block.continues


def _is_under_item(piece: PageBlock) -> bool:
    return _depth(piece) > 0 or _is_rest(piece)
