"""One change to the settings from the console: checked whole, saved, recorded, loaded and told of."""

import copy
import logging
import time
import tomllib
from contextlib import suppress
from functools import cached_property

from model.support.errors import UserError, printable
from proxy_addon.admin.renaming import follow_groups, name_now
from proxy_addon.admin.settings_file import SAVING, Version
from proxy_addon.config.merge import Table
from proxy_addon.config.schema import EVERYONE, GroupSettings, Settings
from proxy_addon.console.context import MovedError, RequestContext
from proxy_addon.console.formats import link
from proxy_addon.console.monitoring_changes import monitoring_changes
from proxy_addon.console.sessions import SESSION_SECONDS, Draft
from proxy_addon.filtering.rules import Rules
from proxy_addon.i18n.messages import msg, of_error
from proxy_addon.review.overrides_sync import sync_overrides
from proxy_addon.rules.warnings import missing_list_warning

logger = logging.getLogger("lexgate")


def standing_warnings(rules: Rules) -> list[str]:
    """Less those about lists that are not downloaded yet, whose state the console shows by itself."""
    passing = set(map(missing_list_warning, rules.missing_lists))
    return [warning for warning in rules.warnings if warning not in passing]


class Edit:
    """A view changes `fields`, and calls `save`. `settings` are the file's, and may be newer than the rules."""

    def __init__(self, context: RequestContext) -> None:
        self._context = context
        self.file = context.settings_file
        self.version = self.file.read()
        self.settings: Settings = self.version.settings
        if (draft := context.session.draft) and draft.base != self.version.text:
            context.session.draft = None

    @cached_property
    def fields(self) -> Table:
        return copy.deepcopy(self.version.fields)

    @property
    def groups(self) -> list[GroupSettings]:
        """With the one that devices get if they match none."""
        groups = list(self.settings.groups)
        is_covered = any(group.matches_everyone or group.name == EVERYONE for group in groups)
        return groups if is_covered else [*groups, GroupSettings(name=EVERYONE)]

    @property
    def group(self) -> GroupSettings:
        """The one that the request names."""
        name = self._context.values.get("group", "")
        if (group := next((group for group in self.groups if group.name == name), None)) is None:
            fault = msg("There is no group named {name}. It may have been renamed or removed.", name=name)
            now = name_now(self._context.history, name, time.time() - SESSION_SECONDS)
            raise (
                MovedError(fault, link(self._context.path, group=now)) if now not in (None, name) else UserError(fault)
            )
        return group

    def save(self, summary: str) -> bool:
        """Whether the file has changed."""
        return self._apply(summary, self.version.fields, self.fields, None, is_undo=False)

    def undo(self, summary: str, before: str, after: str) -> bool:
        """Take back the change from one text of the file to another. Later changes stay."""
        exact = self.file.parse(before) if self.version.text == after else None
        return self._apply(summary, tomllib.loads(after), tomllib.loads(before), exact, is_undo=True)

    def _apply(self, summary: str, base: Table, fields: Table, exact: Version | None, *, is_undo: bool) -> bool:
        """Make the change from `base` to `fields`. `exact` is the text to write, if nothing else has changed."""
        context, file = self._context, self.file
        with SAVING:
            now = file.read()
            if not file.is_writable:
                self._draft(now, base, fields)
                return False
            new = file.checked(exact) if exact and now == self.version else file.changed(now, base, fields)
            if new.fields == now.fields:
                context.flash(msg("There was nothing to change."), "warning")
                return False
            warned = context.rules.warnings
            if new.settings.searches.keep_days < now.settings.searches.keep_days:
                self._check_may_erase()
            file.replace(now, new)
            with suppress(UserError):  # `_record` says so if the database is down.
                for change in monitoring_changes(now.settings, new.settings, context.rules.search_sites):
                    context.note_look(change)
            logger.info("%s", printable(f"Console, {context.account.name} from {context.client}: {summary}"))
            context.announce(summary, self._record(summary, now, new, is_undo=is_undo))
        if new.settings.journal.database:
            context.flash(
                msg("That changes only this machine’s settings file. Copy it to any other machines."), "warning"
            )
        for warning in standing_warnings(context.rules):
            if warning not in warned:
                context.flash(warning, "warning")
        return True

    def note_outside_edit(self, text: str) -> None:
        history = self._context.history
        with SAVING:
            if (last := history.last_saved()) not in (None, text):
                history.add(None, msg("The settings file was edited outside the console."), last, text)

    def _check_may_erase(self) -> None:
        if not self._context.account.is_safeguarding_lead:
            raise UserError(msg("Only a safeguarding lead can keep alerts for fewer days, as that erases some."))

    def _record(self, summary: str, old: Version, new: Version, *, is_undo: bool) -> int | None:
        context, console = self._context, self._context.console
        try:
            if follow_groups(console.database, old.fields, new.fields, is_undo=is_undo):
                sync_overrides(console.database, console.state_dir)
            self.note_outside_edit(old.text)
            return context.history.add(context.account.name, summary, old.text, new.text)
        except UserError as error:
            why = of_error(error)
            context.flash(
                msg("The database has not followed this change, so it cannot be undone. {why}", why=why), "warning"
            )
            return None

    def _draft(self, now: Version, base: Table, fields: Table) -> None:
        session, file = self._context.session, self.file
        if not self._context.account.is_administrator:  # Only they may download the file.
            raise UserError(
                msg("Lexgate cannot write {file}. Ask an administrator to make this change.", file=file.path)
            )
        try:
            new = file.changed(file.parse(session.draft.text) if session.draft else now, base, fields)
        except UserError as error:
            if not session.draft:
                raise
            raise UserError(
                msg("This does not fit the changes that wait to be downloaded. {why}", why=of_error(error))
            ) from error
        session.draft = Draft(now.text, new.text)
        self._context.flash(msg("Lexgate cannot write {file}, so nothing has changed yet.", file=file.path), "fault")
