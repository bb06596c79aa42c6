"""The categories: which are on, their lists and how fresh those are, and categories of one's own."""

import unicodedata
from dataclasses import dataclass

from starlette.responses import Response

from model.catalogue import CATALOGUE
from model.category import category_name
from model.support.errors import UserError
from proxy_addon.config import edits
from proxy_addon.config.schema import CategorySettings
from proxy_addon.config.titles import group_title
from proxy_addon.console import list_fields
from proxy_addon.console.context import RequestContext, redirect
from proxy_addon.console.editing import Edit
from proxy_addon.console.forms import Fields, edited_fields, field_error, ticked
from proxy_addon.console.labels import category_covers
from proxy_addon.console.list_fields import ListView
from proxy_addon.i18n.messages import category_title, msg

_ALWAYS = {
    "no": msg("As each group says"),
    "lists": msg("Its listed sites are blocked for everyone"),
    "yes": msg("Always blocked for everyone"),
}
_ALWAYS_BLOCK = {"no": False, "lists": "lists", "yes": True}


@dataclass(frozen=True)
class CategoryView:
    name: str
    covers: str
    is_on: bool
    is_permanent: bool
    has_model: bool
    lists: list[ListView]
    offered_list: str | None
    """UT1's, if it does not have that."""
    groups: list[str]
    """Those that block it."""
    saved: Fields


def show(context: RequestContext) -> Response:
    edit = Edit(context)
    views = [_view(context, edit, name) for name in edits.available_categories(edit.settings)]
    return context.render("categories.html", categories=views, always=_ALWAYS.items())


def progress(context: RequestContext) -> Response:
    """The lists' states alone, which a page fetches again while one is on its way."""
    return context.fragment("list_states.html", lists=list_fields.list_views(context, context.rules.settings.lists))


def update_lists(context: RequestContext) -> Response:
    if updater := context.console.lists:
        updater.update_now()
    return context.back()


def save(context: RequestContext) -> Response:
    edit = Edit(context)
    name = _category(context, edit)
    edited = edited_fields(context.typed, _fields(edit, name))
    table = edit.fields.setdefault("categories", {}).setdefault(name, {}) if edited else {}
    if "always" in edited:
        if context["always"] not in _ALWAYS:
            raise field_error("always", msg("Choose one of the options."))
        edits.put(table, "always_block", _ALWAYS_BLOCK[context["always"]], False)
    if "model" in edited:
        if not (context["model"] or table.get("lists")):
            raise field_error("model", msg("It has no list, so nothing would be left. Turn the category off instead."))
        edits.put(table, "model", f"builtin:{name}" if context["model"] else None)
    edit.save(msg("The category {category} is saved.", category=category_title(name)))
    return _to(name)


def turn_on(context: RequestContext) -> Response:
    edit, name = Edit(context), context["category"]
    if name not in edits.available_categories(edit.settings):
        raise UserError(msg("There is no such category."))
    edits.turn_on(edit.fields, edit.settings, [name])
    edit.save(msg("The category {category} is on.", category=category_title(name)))
    return _to(name)


def turn_off(context: RequestContext) -> Response:
    edit = Edit(context)
    name = _category(context, edit)
    if name in CATALOGUE and CATALOGUE[name].in_every_install:
        raise UserError(msg("This category is always on. Take it out of each group’s categories instead."))
    edits.turn_off(edit.fields, name)
    edit.save(msg("The category {category} is off, and no group blocks it.", category=category_title(name)))
    return redirect("/settings/categories")


def add_list(context: RequestContext) -> Response:
    edit = Edit(context)
    name = _category(context, edit)
    table = edit.fields.setdefault("categories", {}).setdefault(name, {})
    title = list_fields.add_list(context, edit, table, "lists", name)
    edit.save(msg("The list {list} is added to {category}.", list=title, category=category_title(name)))
    return _to(name)


def remove_list(context: RequestContext) -> Response:
    edit = Edit(context)
    name = _category(context, edit)
    table, lists = edit.fields.get("categories", {}).get(name, {}), _settings(edit, name).lists
    if not (title := list_fields.remove_list(context, table, "lists", lists)):
        raise UserError(msg("That list has been removed already."))
    if not (table["lists"] or name in edit.settings.model_sources):
        raise UserError(msg("That is the category’s only list. Add another first, or turn the category off."))
    edit.save(msg("The list {list} is removed from {category}.", list=title, category=category_title(name)))
    return _to(name)


def add(context: RequestContext) -> Response:
    edit = Edit(context)
    try:  # A name has no accents, as it goes into headers and file names.
        name = category_name(unicodedata.normalize("NFKD", context["name"]).encode("ascii", "ignore").decode())
    except UserError:
        raise field_error("name", msg("Give a name of up to 40 letters, digits and spaces.")) from None
    if name in edits.available_categories(edit.settings):
        raise field_error("name", msg("The name {name} is taken. Choose another.", name=context["name"]))
    edits.keep_blocks(edit.fields, edit.settings)
    list_fields.add_list(context, edit, edit.fields.setdefault("categories", {}).setdefault(name, {}), "lists", name)
    edit.save(msg("The category {category} is added.", category=category_title(name)))
    return _to(name)


def _view(context: RequestContext, edit: Edit, name: str) -> CategoryView:
    settings, entry = edit.settings, CATALOGUE.get(name)
    lists = [named for named in settings.lists if named.category == name]
    offered = entry.list_address if entry else None
    blocking = (
        group
        for group in edit.groups
        if group.block is None or name in (*group.block, *(one for period in group.schedule for one in period.block))
    )
    return CategoryView(
        name,
        category_covers(name),
        name in settings.category_names,
        bool(entry and entry.in_every_install),
        name in settings.model_sources,
        list_fields.list_views(context, lists),
        None if any(named.entry.source == offered for named in lists) else offered,
        [group_title(group.name) for group in blocking],
        _fields(edit, name),
    )


def _fields(edit: Edit, name: str) -> Fields:
    """Only a built-in model can be switched here, since any other is a path."""
    own, entry = _settings(edit, name), CATALOGUE.get(name)
    fields = {"always": [next(key for key, value in _ALWAYS_BLOCK.items() if value == own.always_block)]}
    if entry and entry.has_model and not entry.in_every_install and own.model in (None, f"builtin:{name}"):
        fields["model"] = ticked(own.model is not None)
    return fields


def _settings(edit: Edit, name: str) -> CategorySettings:
    return edit.settings.categories.get(name, CategorySettings())


def _category(context: RequestContext, edit: Edit) -> str:
    if context["category"] not in edit.settings.category_names:
        raise UserError(msg("There is no such category."))
    return context["category"]


def _to(name: str) -> Response:
    return redirect("/settings/categories", open=name)
