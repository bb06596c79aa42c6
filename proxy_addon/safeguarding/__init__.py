"""The most private things that Lexgate holds: searches, alerts, who has looked at them, and what is to be sent."""
