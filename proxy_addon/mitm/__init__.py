"""The mitmproxy front end. It translates for `filtering`, and carries out what that decides."""
