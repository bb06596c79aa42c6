"""Whether a CA is within its dates, and what to do if it is not."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Self

from cryptography import x509

from proxy_addon.i18n.messages import msg

_NOTICE = timedelta(days=90)


@dataclass(frozen=True)
class Validity:
    start: datetime
    end: datetime

    @classmethod
    def of(cls, pem: bytes) -> Self:
        certificate = x509.load_pem_x509_certificate(pem)
        return cls(certificate.not_valid_before_utc, certificate.not_valid_after_utc)

    def is_current(self) -> bool:
        return self.start <= datetime.now(UTC) <= self.end

    def is_ending(self) -> bool:
        """Or has ended."""
        return datetime.now(UTC) > self.end - _NOTICE

    def warning(self, state_dir: Path) -> str | None:
        now = datetime.now(UTC)
        fix = msg(
            "Stop Lexgate, delete {folder}, start it again, and have every device trust the new CA that "
            "`lexgate ca` shows.",
            folder=state_dir / "ca",
        )
        start, end = f"{self.start:%Y-%m-%d}", f"{self.end:%Y-%m-%d}"
        if now < self.start:
            return msg("The CA is not valid until {day}. Check this computer's clock.", day=start)
        if now > self.end:
            return msg("The CA expired on {day}, so devices refuse HTTPS sites. {fix}", day=end, fix=fix)
        if self.is_ending():
            return msg("The CA expires on {day}, and devices will then refuse HTTPS sites. {fix}", day=end, fix=fix)
        return None
