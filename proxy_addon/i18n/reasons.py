"""What each reason for a verdict is called."""

from proxy_addon.i18n.messages import msg

REASONS = {
    "content": msg("What the page says"),
    "too_little_text": msg("Too few words to judge"),
    "unknown_language": msg("In a language that a model does not know"),
    "ceiling": msg("So large that its end was not read"),
    "unreadable": msg("Could not be read"),
    "not_text": msg("Not text: images, video, scripts, downloads"),
    "no_body": msg("Nothing to read"),
    "websocket": msg("WebSocket messages"),
    "no_response": msg("The site did not answer"),
    "listed": msg("On a list"),
    "blocked_site": msg("A blocked site"),
    "allowed_site": msg("An allowed site"),
    "help_site": msg("A help site"),
    "not_allowed": msg("Not among the allowed sites"),
    "dns_over_https": msg("DNS over HTTPS"),
    "no_inspect": msg("A site that is not inspected"),
    "no_category": msg("No category to read it for"),
    "sign_in": msg("Not signed in"),
    "port": msg("A closed port"),
    "local_address": msg("The filter’s own computer"),
    "own_page": msg("Lexgate’s own page"),
    "test_page": msg("The test page"),
    "search": msg("A blocked search"),
    "offline": msg("Bedtime"),
    "time_used": msg("The day’s time is used up"),
    "paused": msg("Paused"),
}
ACTIONS = {"block": msg("Blocked"), "allow": msg("Allowed"), "log": msg("Noted")}
