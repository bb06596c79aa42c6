"""Who is in a group: its name, its networks, and those who sign in. Devices are put in it on their own page."""

import ipaddress
import re
from collections.abc import Iterable

from starlette.responses import Response

from model.support.errors import UserError
from proxy_addon.config import edits
from proxy_addon.config.schema import GroupSettings
from proxy_addon.config.titles import group_title
from proxy_addon.console.context import RequestContext, redirect
from proxy_addon.console.editing import Edit
from proxy_addon.console.forms import Fields, edited_fields, field_error, lines
from proxy_addon.console.labels import device_title
from proxy_addon.console.views.groups import MAX_NAME_LENGTH, checked_name
from proxy_addon.i18n.messages import msg
from proxy_addon.identity.passwords import hash_password
from proxy_addon.net.addresses import Network

# A child types it often, and a device gets only ten guesses a minute.
_MIN_PASSWORD_LENGTH = 4


def show(context: RequestContext) -> Response:
    edit = Edit(context)
    group, devices = edit.group, edit.settings.devices
    return context.render(
        "group_members.html",
        group=group,
        saved=_fields(group),
        devices=[device_title(device.address, device) for device in devices if device.group == group.name],
        shared=[device_title(device.address, device) for device in devices if device.sign_in],
        is_written=group in edit.settings.groups,
        can_sign_in=context.console.mode == "regular",
    )


def save(context: RequestContext) -> Response:
    edit = Edit(context)
    group = edit.group
    edited, name = edited_fields(context.typed, _fields(group)), group.name
    if "clients" in edited:
        networks = _networks(context)
        edits.group_table(edit.fields, name)["clients"] = list(networks)
        _let_the_narrower_win(edit, networks)
    summary = msg("The members of {group} are saved.", group=group_title(name))
    if "name" in edited:
        name = checked_name(context["name"], [other.name for other in edit.groups if other != group], "name")
        edits.rename_group(edit.fields, group.name, name)
        summary = msg("{group} is now named {name}.", group=group_title(group.name), name=name)
    return redirect("/groups/members", group=name if edit.save(summary) else group.name)


def remove(context: RequestContext) -> Response:
    edit = Edit(context)
    name = edit.group.name
    if not context["sure"]:
        raise field_error("sure", msg("Tick the box to remove the group."))
    edits.remove_group(edit.fields, name)
    edit.save(msg("{group} is removed.", group=group_title(name)))
    return redirect("/groups")


def set_user(context: RequestContext) -> Response:
    edit = Edit(context)
    group, user, password = edit.group, context["user"], context.values.get("password", "")
    if group.matches_everyone:
        raise UserError(msg("This group is for every device that is in no other, so nobody signs in to it."))
    if not (0 < len(user) <= MAX_NAME_LENGTH and user.isprintable()) or ":" in user:
        raise field_error("user", msg("Give a name of up to {n} characters, with no colon.", n=MAX_NAME_LENGTH))
    if user not in edit.settings.users:  # Signing in ignores the case.
        user = next((known for known in edit.settings.users if known.casefold() == user.casefold()), user)
    if other := next(
        (one for one in edit.groups if user in (one.users or ()) and user not in (group.users or ())), None
    ):
        raise field_error(
            "user", msg("{user} signs in to {group} already. Choose another name.", user=user, group=other.name)
        )
    if len(password) < _MIN_PASSWORD_LENGTH:
        raise field_error(
            "password", msg("the password is too short. Use {n} characters or more.", n=_MIN_PASSWORD_LENGTH)
        )
    edit.fields.setdefault("users", {})[user] = hash_password(password)
    edits.group_table(edit.fields, group.name)["users"] = list(dict.fromkeys([*(group.users or ()), user]))
    if user in (group.users or ()):
        edit.save(msg("{name} has a new password.", name=user))
    else:
        edit.save(msg("{user} can sign in, and gets the rules of {group}.", user=user, group=group.name))
    return redirect("/groups/members", group=group.name)


def remove_user(context: RequestContext) -> Response:
    edit = Edit(context)
    group, user = edit.group, context.values.get("user", "")
    if user not in (group.users or ()):
        raise UserError(msg("{user} has been removed already.", user=user))
    edits.remove_user(edit.fields, group.name, user)
    edit.save(msg("{user} can no longer sign in to {group}.", user=user, group=group.name))
    return redirect("/groups/members", group=group.name)


def _fields(group: GroupSettings) -> Fields:
    networks = [str(one.network_address if one.num_addresses == 1 else one) for one in group.clients or ()]
    return {"name": [group.name]} | ({} if group.matches_everyone else {"clients": lines(networks)})


def _networks(context: RequestContext) -> dict[str, Network]:
    networks = {}
    for text in filter(None, re.split(r"[\s,;]+", context["clients"])):
        try:
            networks[text] = ipaddress.ip_network(text, strict=False)
        except ValueError:
            fault = msg('{text} is not an address or a network. Write it as "10.0.1.0/24".', text=repr(text[:100]))
            raise field_error("clients", fault) from None
    return networks


def _let_the_narrower_win(edit: Edit, networks: dict[str, Network]) -> None:
    """The first group that matches applies, so this one goes before any that has a network round one of its own."""
    earlier = edit.groups[: edit.groups.index(edit.group)]
    for position, group in enumerate(earlier):
        inside = [text for text, one in networks.items() if group.users is None and _covers(group.clients or (), one)]
        if not inside:
            continue
        passed = (network for other in earlier[position:] for network in other.clients or ())
        if any(_covers(networks.values(), network) for network in passed):
            fault = msg(
                "{network} is in {group}, which comes first. Narrow that group’s networks.",
                network=inside[0],
                group=group.name,
            )
            raise field_error("clients", fault)
        edit.fields["groups"].insert(position, edit.fields["groups"].pop(len(earlier)))
        return


def _covers(networks: Iterable[Network], network: Network) -> bool:
    return any(network.network_address in own and network.broadcast_address in own for own in networks)
