"""Every decision, as plain code over plain data. It does no I/O, loads no framework, and is given the time.

A front end calls `request.decide_request`, then feeds the response to a `response.ResponseFilter`, and does what they
say. Only this package makes a `Verdict`. docs/architecture.md has the diagrams.
"""
