"""A hint for SQLite's planner, which has no statistics. PostgreSQL's has, and a hint would only hide them from it."""

from typing import Any

from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement
from sqlalchemy.types import Text


class Unindexed(FunctionElement[str]):
    """A column of text for which no index is to be used."""

    type, inherit_cache = Text(), True


@compiles(Unindexed)
def _as_it_is(element: Unindexed, compiler: SQLCompiler, **options: Any) -> str:
    return compiler.process(element.clauses, **options)


@compiles(Unindexed, "sqlite")
def _with_unary_plus(element: Unindexed, compiler: SQLCompiler, **options: Any) -> str:
    return f"(+{compiler.process(element.clauses, **options)})"
