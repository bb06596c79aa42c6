"""Which accounts may use a page or a form."""

from collections.abc import Callable
from dataclasses import dataclass

from proxy_addon.admin.accounts import Account
from proxy_addon.i18n.messages import msg


@dataclass(frozen=True)
class Audience:
    includes: Callable[[Account], bool]
    refusal: str = ""


ANYONE = Audience(lambda account: True)
ADMINISTRATORS = Audience(lambda account: account.is_administrator, msg("Only an administrator can do this."))
TEACHERS = Audience(
    lambda account: account.is_administrator or account.role == "teacher",
    msg("Only a teacher or an administrator can do this."),
)
LEADS = Audience(
    lambda account: account.is_safeguarding_lead, msg("Only a safeguarding lead can see alerts and searches.")
)
LEADS_AND_ADMINISTRATORS = Audience(
    lambda account: account.is_safeguarding_lead or account.is_administrator,
    msg("Only a safeguarding lead or an administrator can do this."),
)
