"""`lexgate check`"""

import json
import sys
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lexgate.options import AsJson, Config, StateDir, UpstreamCa, settings_file
from lexgate.output import print_error
from model.support.errors import UserError, printable
from model.support.files import DEFAULT_STATE_DIR
from proxy_addon.net.addresses import parse_address

if TYPE_CHECKING:
    from proxy_addon.filtering.rules import Rules
    from proxy_addon.filtering.verdict import Verdict
    from proxy_addon.offline.check import SimulatedClient


def check(
    sources: Annotated[
        list[str], typer.Argument(metavar="PATH_OR_URL...", help="Files, folders, addresses, or - for standard input.")
    ],
    model: Annotated[
        list[str] | None, typer.Option(metavar="FILE", help="Judge by this model alone. May be repeated.")
    ] = None,
    config: Config = None,
    client: Annotated[str, typer.Option(metavar="ADDRESS", help="Judge for the device at this address.")] = "127.0.0.1",
    user: Annotated[str | None, typer.Option(metavar="NAME", help="Judge for this proxy user.")] = None,
    at: Annotated[
        str | None, typer.Option(metavar="TIME", help='Judge at this time: "sat 05:59", "2027-03-01 09:30".')
    ] = None,
    state_dir: StateDir = DEFAULT_STATE_DIR,
    upstream_ca: UpstreamCa = None,
    as_json: AsJson = False,
) -> None:
    """Show what the proxy would do with pages, and why. Exits with 0 if all are allowed, 1 if any is blocked."""
    from model.category import load_model
    from proxy_addon.offline import check
    from proxy_addon.rules.loader import load_rules

    rules = replace(
        load_rules(settings_file(config), state_dir, [load_model(name) for name in model or ()]), explains_all=True
    )
    asker = _asker(rules, client, user, at)
    if rules.groups and not as_json:
        print(printable(_describe(asker)))
    roots = None
    if upstream_ca:
        from proxy_addon.net.ca import trusted_roots

        roots = trusted_roots(upstream_ca)
    status = 0
    for source in _expand(sources):
        try:
            if source == "-":
                verdict = check.judge_stream(asker, sys.stdin.buffer, {})
            elif "://" in source:
                verdict = check.fetch(asker, source, roots).verdict
            else:
                verdict = check.judge_file(asker, Path(source))
        except UserError as error:
            print_error(error)
            status = 2
        else:
            print(_as_json(source, verdict) if as_json else _as_text(source, verdict), flush=True)
            status = max(status, verdict.blocked)
    raise typer.Exit(int(status))


def _asker(rules: "Rules", client: str, user: str | None, at: str | None) -> "SimulatedClient":
    from proxy_addon.config import schedule
    from proxy_addon.filtering import policy
    from proxy_addon.offline import check

    try:
        address = parse_address(client)
    except ValueError as error:
        raise UserError(f"--client: {client!r} is not an address. Write it as 10.0.1.7.") from error
    if user is not None and user not in rules.settings.users:
        raise UserError(f"--user: {user!r} is not under [users] in the settings. Check the name.")
    group = policy.find_group(rules, address, user, can_sign_in=rules.settings.proxy.mode == "regular")
    if group is None:
        raise UserError(f"{client} would be asked to sign in. Say as whom with --user.")
    now = datetime.now(UTC).astimezone(rules.settings.timezone)
    try:
        return check.SimulatedClient(
            rules, group, schedule.parse_moment(at, now, rules.settings.timezone) if at else now
        )
    except ValueError as error:
        raise UserError(
            f'--at: {at!r} is not a time. Write it as "09:30", "sat 05:59" or "2027-03-01 09:30".'
        ) from error


def _describe(asker: "SimulatedClient") -> str:
    from proxy_addon.filtering.policy import scheduled

    timed = [f"{name} ({times})" for name, times in scheduled(asker.rules, asker.group, asker.now).items()]
    blocked = ", ".join([*sorted(asker.group.categories | asker.rules.always), *timed]) or "no category"
    verb = "logs" if asker.group.settings.log_only else "blocks"
    return f"Group {asker.group.settings.name}, on {asker.now:%a %Y-%m-%d %H:%M %Z}, {verb} {blocked}."


def _expand(sources: list[str]) -> Iterator[str]:
    for source in sources:
        if source == "-" or "://" in source or not Path(source).is_dir():
            yield source
            continue
        found = (path for path in sorted(Path(source).rglob("*")) if path.is_file())
        files = [path for path in found if not any(part[0] == "." for part in path.relative_to(source).parts)]
        if not files:
            raise UserError(f"{source}: the folder has no files. Name one that holds saved pages.")
        yield from map(str, files)


def _as_json(source: str, verdict: "Verdict") -> str:
    categories = {
        scored.category: {
            "score": round(scored.score, 6),
            "threshold": round(scored.threshold, 6),
            "blocked": scored.blocked,
            "words": [evidence.term for evidence in scored.evidence],
        }
        for scored in verdict.scores
    }
    fields = {"source": source, "action": verdict.action, "reason": verdict.reason, "category": verdict.category}
    return json.dumps({**fields, "categories": categories, **({"detail": verdict.detail} if verdict.detail else {})})


def _as_text(source: str, verdict: "Verdict") -> str:
    why = ", ".join(filter(None, [verdict.category, verdict.reason.replace("_", " "), verdict.detail]))
    lines = [f"{verdict.action.upper()}  {source}  ({why})"]
    width = max((len(scored.category) for scored in verdict.scores), default=0)
    for scored in verdict.scores:
        side = ">" if scored.score > scored.threshold else "<"
        words = ", ".join(evidence.term for evidence in scored.evidence)
        figures = f"score {scored.score:.3f} {side} threshold {scored.threshold:.3f}"
        lines.append(f"       {scored.category:{width}}  {figures}  {words}".rstrip())
    return "\n".join(map(printable, lines))
