"""A real SMTP server on loopback, which a test can stop and start."""

import email
import email.policy

from aiosmtpd.controller import Controller

from benchmarks.processes import free_port


class MailServer:
    def __init__(self, **options):
        self.port, self.messages, self.refuses, self._options = free_port(), [], "\0", options
        self._controller = None

    def address(self, to="lead@school.test"):
        return f"mailto://127.0.0.1:{self.port}?from=lexgate@school.test&to={to}"

    def start(self):
        self._controller = Controller(
            self, hostname="127.0.0.1", port=self.port, server_hostname="mail", **self._options
        )
        self._controller.start()
        return self

    def close(self):
        if self._controller:
            self._controller.stop()
            self._controller = None

    def texts(self, to="lead@school.test"):
        """The subject and the plain text of each message."""
        theirs = (message for message in self.messages if to in message["to"])
        return [f"{one['subject']}\n{one.get_body(('plain',)).get_content()}".replace("\r", "") for one in theirs]

    async def handle_DATA(self, server, session, envelope):
        message = email.message_from_bytes(envelope.content, policy=email.policy.default)
        if self.refuses in message["subject"]:
            return "554 Refused as spam"
        self.messages.append(message)
        return "250 OK"
