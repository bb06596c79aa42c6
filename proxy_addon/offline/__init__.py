"""The front end for `lexgate check` and for review: it drives `filtering` with no proxy running."""
