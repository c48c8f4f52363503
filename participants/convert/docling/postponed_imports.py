"""Puts off what Docling imports at the top of its modules, and needs only for work that docsaga seldom asks of it.

Pandas, OpenCV and the options of Docling's pipelines would take longer to import than a hundred small files to convert.
"""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType
from typing import Any

POSTPONED = {
    "cv2": (),
    "numpy": (),
    "pandas": ("DataFrame",),
    "yaml": (),
    "langcodes": (),
    "docling.backend.docx.drawingml.utils": (
        "convert_to_modern_format",
        "crop_whitespace",
        "get_docx_to_pdf_converter",
        "render_pdf_page_as_pil",
    ),
    "docling.backend.utils.media": ("MediaKind", "load_linked_media", "media_ref"),
    "docling.datamodel.backend_options": (
        "BackendOptions",
        "BaseBackendOptions",
        "DeclarativeBackendOptions",
        "MsPowerpointBackendOptions",
    ),
    "docling.datamodel.base_models": ("FormatToMimeType", "InputFormat"),
    "docling.datamodel.document": ("InputDocument",),
    "docling_core.utils.settings": ("settings",),
}
"""With each module, the names that Docling takes from it early. To ask for any other imports the module after all."""


@contextmanager
def postponed_imports() -> Iterator[None]:
    """For a block that imports parts of Docling. Each of those modules is imported when Docling first uses it."""
    stand_ins = [_Module(name) for name in POSTPONED if name not in sys.modules]
    sys.modules.update({module.__name__: module for module in stand_ins})
    was_collecting = gc.isenabled()
    gc.disable()  # Imports make many objects and no garbage.
    try:
        yield
    finally:
        for module in stand_ins:
            module.withdraw()
        if was_collecting:
            gc.enable()


class _Module(ModuleType):
    """Stands in for a module that has yet to be imported."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        vars(self).update({each: _Name(self, each) for each in POSTPONED[name]})

    def withdraw(self) -> None:
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]
        for name in POSTPONED[self.__name__]:
            vars(self).pop(name, None)

    def __getattr__(self, name: str) -> Any:
        # `from ... import` asks this to learn whether it is a package. Those of Docling's own are not.
        if name == "__path__" and self.__name__.startswith("docling"):
            raise AttributeError(name)
        self.withdraw()
        return getattr(import_module(self.__name__), name)


class _Name:
    """Stands in for what such a module defines. It can be called, indexed, and asked for an attribute."""

    def __init__(self, module: _Module, name: str) -> None:
        self._module, self._name = module, name

    def _real(self) -> Any:
        return self._module.__getattr__(self._name)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self._real()(*arguments, **keywords)

    def __getitem__(self, key: Any) -> Any:
        return self._real()[key]

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real(), name)
