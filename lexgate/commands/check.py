"""`lexgate check`"""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lexgate.options import AsJson, Config, StateDir, UpstreamCa, settings_file
from lexgate.output import print_error
from model.support.errors import UserError, printable
from model.support.files import DEFAULT_STATE_DIR

if TYPE_CHECKING:
    from proxy_addon.filtering.verdict import Verdict
    from proxy_addon.offline.check import SimulatedClient

_THIS_COMPUTER = "127.0.0.1"


def check(
    sources: Annotated[
        list[str] | None,
        typer.Argument(metavar="PATH_OR_URL...", help="Files, folders, addresses, or - for standard input."),
    ] = None,
    searches: Annotated[
        str | None, typer.Option(metavar="FILE", help="Judge searches instead, one a line. - is standard input.")
    ] = None,
    model: Annotated[
        list[str] | None, typer.Option(metavar="FILE", help="Judge by this model alone. May be repeated.")
    ] = None,
    config: Config = None,
    client: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Judge for the device at this address.")
    ] = _THIS_COMPUTER,
    user: Annotated[str | None, typer.Option(metavar="NAME", help="Judge for this proxy user.")] = None,
    at: Annotated[
        str | None, typer.Option(metavar="TIME", help='Judge at this time: "sat 05:59", "2027-03-01 09:30".')
    ] = None,
    state_dir: StateDir = DEFAULT_STATE_DIR,
    upstream_ca: UpstreamCa = None,
    as_json: AsJson = False,
) -> None:
    """Show what the proxy would do with pages, and why. Exits with 0 if all are allowed, 1 if any is blocked."""
    if searches is not None:
        if sources or model or user or at or upstream_ca or client != _THIS_COMPUTER:
            raise UserError("--searches: a search is judged by its words alone. Give pages and their options apart.")
        return _check_searches(searches, settings_file(config, state_dir), as_json=as_json)
    if not sources:
        raise UserError("there is nothing to check. Name a file, a folder or an address, or use --searches FILE.")
    from proxy_addon.offline.check import SimulatedClient

    simulated = SimulatedClient.load(
        settings_file(config, state_dir),
        state_dir,
        models=model or (),
        client=client,
        user=user,
        at=at,
        upstream_ca=upstream_ca,
    )
    if simulated.rules.groups and not as_json:
        print(printable(_describe(simulated)))
    status = 0
    for source, result in simulated.check(sources):
        if isinstance(result, UserError):
            print_error(result)
            status = 2
        else:
            print(_as_json(source, result) if as_json else _as_text(source, result), flush=True)
            status = max(status, int(result.blocked))
    raise typer.Exit(status)


def _check_searches(source: str, config: Path | None, *, as_json: bool) -> None:
    from proxy_addon.offline.searches import judge_searches

    for search, topics in judge_searches(source, config):
        text = printable(f"ALERT  {search}  ({', '.join(topics)})" if topics else f"OK     {search}")
        print(json.dumps({"search": search, "alerts": topics}) if as_json else text)


def _describe(client: "SimulatedClient") -> str:
    group, timed = client.group, [f"{name} ({times})" for name, times in client.scheduled.items()]
    blocked = ", ".join([*sorted(group.categories | client.rules.always_listed), *timed]) or "no category"
    verb = "logs" if group.settings.log_only else "blocks"
    return f"Group {group.settings.name}, on {client.now:%a %Y-%m-%d %H:%M %Z}, {verb} {blocked}."


def _as_json(source: str, verdict: "Verdict") -> str:
    categories = {
        scored.category: {
            "score": round(scored.score, 6),
            "threshold": round(scored.threshold, 6),
            "blocked": scored.blocked,
            "words": [evidence.term for evidence in scored.evidence],
            "discounts": [
                {"purpose": discount.purpose, "amount": round(discount.amount, 3), "words": discount.terms}
                for discount in scored.discounts
            ],
            "knows_language": scored.knows_language,
        }
        for scored in verdict.scores
    }
    fields = {"source": source, "action": verdict.action, "reason": verdict.reason, "category": verdict.category}
    return json.dumps({**fields, "categories": categories, **({"detail": verdict.detail} if verdict.detail else {})})


def _as_text(source: str, verdict: "Verdict") -> str:
    from model.scoring import is_near

    why = ", ".join(filter(None, [verdict.category, verdict.reason.replace("_", " "), verdict.detail]))
    lines = [f"{verdict.action.upper()}  {source}  ({why})"]
    width = max((len(scored.category) for scored in verdict.scores), default=0)
    for scored in verdict.scores:
        side = ">" if scored.score > scored.threshold else "<"
        words = ", ".join(evidence.term for evidence in scored.evidence)
        figures = f"score {scored.score:.3f} {side} threshold {scored.threshold:.3f}"
        lines.append(f"       {scored.category:{width}}  {figures}  {words}".rstrip())
        for discount in scored.discounts:
            without = discount.score_without
            if without > scored.threshold or is_near(without, scored.threshold):  # Otherwise it decided nothing.
                lines.append(f"       {'':{width}}  lowered from {without:.3f}: {discount.description}")
    return "\n".join(map(printable, lines))
