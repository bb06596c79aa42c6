"""Work is counted in lines of Python run, which does not depend on how busy the machine is."""

import sys

from hypothesis import given
from hypothesis import strategies as st

from proxy_addon.config.schema import GroupSettings
from proxy_addon.filtering.group_index import GroupIndex
from proxy_addon.identity.principal import Principal
from proxy_addon.net.addresses import parse_address
from proxy_addon.rules.loader import load_rules
from proxy_addon.rules.overrides import Allowance, Overrides, overrides_path
from tests.support.filtering import MONDAY_MORNING, decide_request, request


def lines_run(function, *arguments):
    count, before = 0, sys.gettrace()

    def trace(frame, event, argument):
        nonlocal count
        count += 1
        return trace

    sys.settrace(trace)
    try:
        result = function(*arguments)
    finally:
        sys.settrace(before)
    return count, result


def work_for(groups, folder):
    """To load that many groups, each with a site allowed in the console, and to decide for a client of the last."""
    group = '[[groups]]\nname = "g{0}"\nclients = ["10.{1}.{2}.0/24"]\nblock_sites = ["s{0}.test"]\n'
    (folder / "lexgate.toml").write_text("".join(group.format(n, *divmod(n, 256)) for n in range(groups)))
    allowances = [Allowance(site=f"a{n}.test", group=f"g{n}", until=None) for n in range(groups)]
    overrides_path(folder).parent.mkdir(exist_ok=True)
    overrides_path(folder).write_text(Overrides(allowances=allowances).model_dump_json())
    loading, rules = lines_run(load_rules, folder / "lexgate.toml", folder)
    client = Principal(parse_address("10.{}.{}.7".format(*divmod(groups - 1, 256))))
    asked = request(f"https://s{groups - 1}.test/")
    deciding, decision = lines_run(decide_request, rules, client, asked, MONDAY_MORNING)
    assert decision.exchange.group == f"g{groups - 1}" and decision.exchange.verdict.blocked
    return loading, deciding


def test_loading_is_linear_and_a_request_costs_the_same(tmp_path):
    work_for(1, tmp_path)  # Fills the caches.
    (few, first), (more, _), (most, last) = (work_for(groups, tmp_path) for groups in (100, 500, 900))
    assert most - more < 1.05 * (more - few)
    assert last < 1.2 * first


NETWORKS = st.sampled_from(["10.0.0.0/8", "10.1.0.0/16", "10.1.0.1", "0.0.0.0/0", "fd00::/8", "::/96"])
GROUPS = st.builds(
    GroupSettings,
    name=st.just("a"),
    clients=st.none() | st.lists(NETWORKS, max_size=2),
    users=st.none() | st.lists(st.sampled_from(["amy", "bob"]), max_size=2),
)


@given(
    st.lists(GROUPS, max_size=6),
    st.sampled_from(["10.1.0.1", "10.1.0.2", "10.2.0.1", "11.0.0.1", "fd00::1", "::a01:1"]).map(parse_address),
    st.sampled_from([None, "amy", "eve"]),
    st.booleans(),
)
def test_the_index_finds_what_trying_each_group_would(groups, address, user, can_sign_in):
    matching = (
        position
        for position, group in enumerate(groups)
        if (group.clients is None or any(address in network for network in group.clients))
        and (group.users is None or user in group.users or (user is None and can_sign_in))
    )
    assert GroupIndex(groups).first(Principal(address, user), can_sign_in=can_sign_in) == next(matching, None)
