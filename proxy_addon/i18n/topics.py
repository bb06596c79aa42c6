"""What each topic of a search is called."""

from proxy_addon.i18n.messages import msg

_TITLES = {
    "self_harm": msg("Suicide, self-harm or an eating disorder"),
    "abuse": msg("Being abused or bullied"),
    "violence": msg("Threats or weapons"),
    "gore": msg("Gore"),
    "pornography": msg("Pornography"),
    "drugs": msg("Drugs"),
}


def topic_title(topic: str) -> str:
    """A school's own topic is shown by its name."""
    return _TITLES.get(topic) or topic.replace("_", " ").capitalize()
