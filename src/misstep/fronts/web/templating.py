"""The Jinja environment, and what every template may use without importing it."""

import json
from collections.abc import Mapping
from contextvars import ContextVar
from functools import cache
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from jinja2.runtime import Macro
from markupsafe import Markup
from pydantic_core import to_jsonable_python

from misstep.fronts.registry import OPERATIONS
from misstep.fronts.web import charts, formats, navigation
from misstep.fronts.web.assets import asset_path
from misstep.fronts.web.diffs import diff_html
from misstep.fronts.web.json_view import json_html
from misstep.fronts.web.marking import marked
from misstep.wire import links
from misstep.wire.text import shorten

if TYPE_CHECKING:
    from misstep.fronts.web.visit import Visit

# Macros are compiled once and shared by all requests, so they find the current one here.
_VISIT: "ContextVar[Visit]" = ContextVar("visit")


class _CurrentVisit:
    def __getattr__(self, name: str) -> Any:
        return getattr(_VISIT.get(), name)


def render(visit: "Visit", template: str, values: Mapping[str, object]) -> str:
    token = _VISIT.set(visit)
    try:
        return _environment().get_template(template).render(values)
    finally:
        _VISIT.reset(token)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    filters = (*formats.FILTERS, shorten, marked, json_html, diff_html, json_text)
    environment.filters.update({function.__name__: function for function in filters})
    components, operations = SimpleNamespace(), {operation.name: operation for operation in OPERATIONS}
    environment.globals.update(
        ui=components,
        visit=_CurrentVisit(),
        links=links,
        charts=charts,
        navigation=navigation,
        url=lambda path, /, **query: _VISIT.get().url(path, **query),
        asset=lambda name: _VISIT.get().url(asset_path(name)),
        can=lambda name: _VISIT.get().can(operations[name]),
        now=lambda: _VISIT.get().installation.clock(),
        slot=_slot,
    )
    for name in environment.list_templates(filter_func=lambda name: name.startswith("components/")):
        exported = vars(environment.get_template(name).module)
        vars(components).update({key: value for key, value in exported.items() if isinstance(value, Macro)})
    return environment


def json_text(value: object) -> str:
    return json.dumps(to_jsonable_python(value), ensure_ascii=False)


def _slot(name: str, /, **values: object) -> Markup:
    return _VISIT.get().slot(name, values)
