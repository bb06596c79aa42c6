"""Display names for reasons."""

from proxy_addon.filtering.verdict import Reason

REASONS = {
    Reason.CONTENT: "What the page says",
    Reason.TOO_LITTLE_TEXT: "Too few words to judge",
    Reason.UNKNOWN_LANGUAGE: "In a language that a model does not know",
    Reason.CEILING: "So large that its end was not read",
    Reason.UNREADABLE: "Could not be read",
    Reason.NOT_TEXT: "Not text: images, video, scripts, downloads",
    Reason.NO_BODY: "Nothing to read",
    Reason.WEBSOCKET: "WebSocket messages",
    Reason.NO_RESPONSE: "The site did not answer",
    Reason.LISTED: "On a list",
    Reason.BLOCKED_SITE: "A blocked site",
    Reason.ALLOWED_SITE: "An allowed site",
    Reason.NOT_ALLOWED: "Not among the allowed sites",
    Reason.DNS_OVER_HTTPS: "DNS over HTTPS",
    Reason.NO_INSPECT: "A site that is not inspected",
    Reason.NO_CATEGORY: "No category to read it for",
    Reason.SIGN_IN: "Not signed in",
    Reason.PORT: "A closed port",
    Reason.LOCAL_ADDRESS: "The filter's own computer",
    Reason.OWN_PAGE: "Lexgate's own page",
    Reason.TEST_PAGE: "The test page",
}
# Those for which a page's words were not judged, or not all of them.
UNREAD = (
    Reason.UNREADABLE,
    Reason.CEILING,
    Reason.UNKNOWN_LANGUAGE,
    Reason.TOO_LITTLE_TEXT,
    Reason.NO_INSPECT,
    Reason.ALLOWED_SITE,
    Reason.NO_CATEGORY,
    Reason.WEBSOCKET,
    Reason.NOT_TEXT,
)
