"""The cascade of a page's own style sheets: those in it, and those that came with it. Nothing is fetched."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import urljoin

import cssselect2
import tinycss2
from cssselect2 import compiler, parser

from docsaga.participants.convert.context import Context
from docsaga.participants.convert.office.markup import Element
from docsaga.participants.convert.text import media_queries

EFFECTS = (
    "background-image",
    "text-shadow",
    "-webkit-text-stroke",
    "-webkit-text-fill-color",
    "box-shadow",
    "filter",
    "mix-blend-mode",
    "color-scheme",
    "transform",
    "grid-area",
)
"""With any of these, the declared colours do not tell whether text stands out."""
PROPERTIES = frozenset(
    {"display", "visibility", "content-visibility", "opacity", "animation", "transition", "font-size", "text-indent"}
    | {"position", "left", "top", "clip", "clip-path", "overflow", "height", "max-height", "width", "max-width"}
    | {"color", "background", "padding", "margin", "min-width", "flex", *EFFECTS}
)
"""Those that decide whether text shows."""
FORMATTING = frozenset(
    {"font-family", "font-weight", "font-style", "font-variant-position", "text-decoration", "vertical-align"}
    | {"bottom", "white-space", "list-style", "border", "float"}
)
"""Those that only decide how it is written."""
GENERATED = "content"
"""The text of an element's `::before` and `::after`. It counts as a property of the element."""
FONT = re.compile(r"(.*?)(?:[\d.]+(?:[a-z]+|%)|small(?:er)?(?!-)|medium|larger?)(?:\s*/\s*\S+)?\s+(.+)", re.DOTALL)
"""The shorthand: its keywords, and after the size its families."""
MAX_FONT_CHARACTERS = 300
ALIASES = {
    "font": "font-size",
    "background-color": "background",
    "animation-name": "animation",
    "transition-property": "transition",
    "margin-top": "margin",
    "flex-grow": "flex",
    "text-decoration-line": "text-decoration",
    "list-style-type": "list-style",
    **dict.fromkeys(["border-style", "border-top", "border-bottom", "border-left", "border-right"], "border"),
    **dict.fromkeys(["overflow-x", "overflow-y"], "overflow"),
    **dict.fromkeys(["padding-top", "padding-bottom", "min-height", "aspect-ratio"], "padding"),
}
"""Shorthands, and other properties that have the same effect here."""
MAX_DEPTH = 8
"""Of imports, and of rules within rules."""
MAX_SHEETS = 200
MAX_SELECTOR_CHARACTERS = 10_000
UNLAYERED = 2**31
SKIPPING = {"skip_comments": True, "skip_whitespace": True}


class Declaration(NamedTuple):
    name: str
    value: str
    is_important: bool


class _Rule(NamedTuple):
    layer: int
    order: int
    declarations: tuple[Declaration, ...]


class Node(cssselect2.ElementWrapper):  # type: ignore[misc]
    """cssselect2 would keep a tuple of all that comes before each element, and build it by recursion."""

    scopes: tuple[str, ...] = ("",)
    """The keys of the rules that may apply to its children."""

    @property
    def ancestors(self) -> Iterator["Node"]:
        node = self
        while node := node.parent:
            yield node

    @property
    def previous_siblings(self) -> Iterator["Node"]:
        node = self
        while node := node.previous:
            yield node


class Styles(NamedTuple):
    declared: dict[Element, dict[str, str]]
    """For each element that has any, the value that wins for each property, without what it inherits."""
    is_complete: bool
    """False if the page has sheets or rules that could not be read."""

    def of(self, element: Element) -> dict[str, str]:
        return self.declared.get(element, {})


def page_styles(root: Element, files: Callable[[str], bytes | None], context: Context) -> Styles:
    """Call it before the tree changes, since selectors depend on its shape."""
    cascade = _Cascade(root, files, context)
    declared: dict[Element, dict[str, str]] = {}
    shared: dict[tuple[tuple[str, str], ...], dict[str, str]] = {}
    waiting = [Node.from_html_root(root)]
    while waiting:
        if style := cascade.style_of(node := waiting.pop()):
            declared[node.etree_element] = shared.setdefault(tuple(style.items()), style)
        waiting += node.iter_children()
    return Styles(declared, cascade.is_complete)


class _Cascade:
    def __init__(self, root: Element, files: Callable[[str], bytes | None], context: Context) -> None:
        self.is_complete = True
        self._files, self._context = files, context
        self._matchers = {"": cssselect2.Matcher()}
        """By a class or id that the rules need an ancestor to have. Else each `.note p` is tried on every `p`."""
        self._rule_count = 0
        self._layers: dict[str, int] = {}
        self._sheet_count = 0
        for element in root.iter("style", "link"):
            is_inert = next(element.iterancestors("template"), None) is not None or element.get("disabled") is not None
            if is_inert or element.get("type", "").lower() not in ("", "text/css"):
                continue
            if not media_queries.holds(element.get("media", "")):
                continue
            if element.tag == "style":
                text = (element.text or "").replace("<![CDATA[", "").replace("]]>", "")
                self._add(tinycss2.parse_stylesheet(text, **SKIPPING), "", "", "", 0)
            elif (kinds := element.get("rel", "").lower().split()).count("stylesheet") and "alternate" not in kinds:
                self._import(element.get("href", "").strip(), "", 0)

    def style_of(self, node: Node) -> dict[str, str]:
        """Ask about its parent first."""
        outer = node.parent.scopes if node.parent else node.scopes
        keys = [f"#{node.id}", *(f".{name}" for name in node.classes)]
        node.scopes = (*outer, *(key for key in keys if key in self._matchers and key not in outer))
        found = [match for key in outer for match in self._matchers[key].match(node)]
        own = _own_declarations(text) if (text := node.etree_element.get("style")) else ()
        if not found and not own:
            return {}
        rules: dict[str | None, list[_Rule]] = {}
        for _, _, pseudo, rule in sorted(found, key=lambda match: (match[0], match[3].order)):
            rules.setdefault(pseudo, []).append(rule)
        style = _winners(rules.get(None, []), own)
        style.pop(GENERATED, None)
        boxes = (_winners(rules[pseudo], ()) for pseudo in ("before", "after") if pseudo in rules)
        shown = (box for box in boxes if box.get("display") != "none" and box.get("visibility") != "hidden")
        generated = "".join(box.get(GENERATED, "") for box in shown).strip()
        return style | {GENERATED: generated} if generated else style

    def _import(self, address: str, layer: str, depth: int) -> None:
        self._sheet_count += 1
        content = self._files(address.partition("?")[0]) or self._files(address) if address else None
        if content is None or self._sheet_count > MAX_SHEETS:
            self.is_complete = False
            return
        self._context.check_fragment(content)
        self._add(tinycss2.parse_stylesheet_bytes(content, **SKIPPING)[0], address, layer, "", depth)

    def _add(self, rules: Iterable[Any], address: str, layer: str, parent: str, depth: int) -> None:
        """`parent` is the selector of the rule that these are nested in."""
        if depth > MAX_DEPTH:
            self.is_complete = False
            return
        rules = list(rules)
        if parent and (declarations := _declarations(rules)):
            self._rule_count += 1
            self._add_selectors(parent, _Rule(self._layers.get(layer, UNLAYERED), self._rule_count, declarations))
        for rule in rules:
            if rule.type not in ("qualified-rule", "at-rule"):
                continue
            prelude, keyword = tinycss2.serialize(rule.prelude).strip(), getattr(rule, "lower_at_keyword", "")
            inner = tinycss2.parse_blocks_contents(rule.content or [], **SKIPPING)
            if not keyword:
                self._add(inner, address, layer, _nested(prelude, parent), depth + 1)
            elif keyword == "import":
                self._follow(rule.prelude, address, layer, depth + 1)
            elif keyword == "layer":
                for name in prelude.split(","):
                    self._layers.setdefault(f"{layer}.{name.strip()}", len(self._layers))
                self._add(inner, address, f"{layer}.{prelude}", parent, depth + 1)
            elif (keyword == "media" and media_queries.holds(prelude)) or (
                keyword == "supports" and not prelude.startswith("not")
            ):
                self._add(inner, address, layer, parent, depth + 1)
            elif keyword in ("container", "scope"):
                self.is_complete = False

    def _follow(self, prelude: list[Any], address: str, layer: str, depth: int) -> None:
        target, *media = [token for token in prelude if token.type not in ("whitespace", "comment")] or [None]
        target = next((token for token in getattr(target, "arguments", ()) if token.type == "string"), target)
        if getattr(target, "type", "") not in ("string", "url"):
            return
        if media_queries.holds(" ".join(token.serialize() for token in media)):
            self._import(_resolved(getattr(target, "value", ""), address), layer, depth)

    def _add_selectors(self, selectors: str, rule: _Rule) -> None:
        try:
            # To an HTML parser, the prefix of `epub:type` is part of the attribute's name.
            parsed = list(parser.parse(selectors.replace("[epub|", r"[epub\:")))
            compiled = list(map(compiler.CompiledSelector, parsed))
        except (cssselect2.SelectorError, RecursionError, SyntaxError):
            self.is_complete = False
            return
        for selector, source in zip(compiled, parsed, strict=True):
            self._matchers.setdefault(_scope(source.parsed_tree), cssselect2.Matcher()).add_selector(selector, rule)


def _winners(rules: list[_Rule], own: tuple[Declaration, ...]) -> dict[str, str]:
    """Takes the rules from the least specific on. Among important declarations, the earlier layer wins."""
    normal = [*(d for rule in sorted(rules, key=lambda rule: rule.layer) for d in rule.declarations), *own]
    important = [*(d for rule in sorted(rules, key=lambda rule: -rule.layer) for d in rule.declarations), *own]
    return {d.name: d.value for d in normal} | {d.name: d.value for d in important if d.is_important}


def _scope(selector: Any) -> str:
    """A class or id that a selector needs an ancestor to have, if there is one."""
    while isinstance(selector, parser.CombinedSelector):
        is_ancestor, selector = selector.combinator in (" ", ">"), selector.left
        compound = selector.right if isinstance(selector, parser.CombinedSelector) else selector
        for simple in compound.simple_selectors if is_ancestor else ():
            if isinstance(simple, parser.ClassSelector):
                return f".{simple.class_name}"
            if isinstance(simple, parser.IDSelector):
                return f"#{simple.ident}"
    return ""


def _resolved(target: str, sheet: str) -> str:
    if ":" in target:
        return target
    try:
        return urljoin(sheet, target) if "://" in sheet else posixpath.join(posixpath.dirname(sheet), target)
    except ValueError:
        return ""


def _nested(selector: str, parent: str) -> str:
    if len(parent) * max(1, selector.count("&")) > MAX_SELECTOR_CHARACTERS:
        return ":unknown"
    if parent and "&" not in selector:
        return f":is({parent}) {selector}" if "," not in selector else f":is({parent}) :is({selector})"
    return selector.replace("&", f":is({parent})") if parent else selector


@lru_cache(1024)
def _own_declarations(style: str) -> tuple[Declaration, ...]:
    return _declarations(tinycss2.parse_blocks_contents(style, **SKIPPING))


def _declarations(items: Iterable[Any]) -> tuple[Declaration, ...]:
    found = []
    for item in items:
        name = ALIASES.get(item.lower_name, item.lower_name) if item.type == "declaration" else ""
        if name == GENERATED:
            text = "".join(token.value for token in item.value if token.type == "string")
            found.append(Declaration(name, text, item.important))
        elif name in PROPERTIES or name in FORMATTING:
            value = tinycss2.serialize(token for token in item.value if token.type != "comment").strip().lower()
            found.append(Declaration(name, value.partition("/")[0] if name == "font-size" else value, item.important))
            if name == "background" and ("url(" in value or "gradient(" in value):
                found.append(Declaration("background-image", value, item.important))
            if item.lower_name == "font" and (font := FONT.fullmatch(value[:MAX_FONT_CHARACTERS])):
                parts = {"font-family": font[2], "font-weight": font[1] or "normal", "font-style": font[1] or "normal"}
                found += (Declaration(*part, item.important) for part in parts.items())
    return tuple(found)
