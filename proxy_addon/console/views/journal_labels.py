"""What the Overview and the Journal both say: devices' names, and why the journal may be incomplete."""

from contextlib import suppress

from proxy_addon.console.context import RequestContext
from proxy_addon.filtering.rules import Rules
from proxy_addon.i18n.messages import msg, nmsg
from proxy_addon.identity.principal import Principal
from proxy_addon.journal.periods import DAYS_IN
from proxy_addon.net.addresses import parse_address
from proxy_addon.net.device_keys import is_hardware


def device_name(rules: Rules, client: str, key: str | None) -> str:
    """Empty if it has none."""
    with suppress(ValueError):
        device = rules.device_of(Principal(parse_address(client), hardware=key if key and is_hardware(key) else None))
        return device.name if device else ""
    return ""


def gap_warnings(context: RequestContext, period: str) -> list[str]:
    settings, warnings = context.rules.settings.journal, list[str]()
    if context.console.is_journal_failing():
        warnings.append(
            msg(
                "The journal cannot be written just now, so the counts and lists are incomplete. Filtering goes on. "
                "Check the disk’s free space, and that no other program has locked the database."
            )
        )
    if settings.mode == "none":
        warnings.append(msg("The journal is turned off in the settings, so nothing new is counted or listed."))
    if DAYS_IN.get(period, 0) > settings.keep_days:
        warnings.append(
            nmsg(
                "The journal keeps only the last day, so the counts for this period are incomplete.",
                "The journal keeps only the last {n} days, so the counts for this period are incomplete.",
                settings.keep_days,
            )
        )
    return warnings
