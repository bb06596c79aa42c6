"""Whether a CA is within its dates, and what to do if it is not."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Self

from cryptography import x509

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
        fix = (
            f"Stop Lexgate, delete {state_dir / 'ca'}, start it again, and have every device trust the new CA that "
            "`lexgate ca` shows."
        )
        if now < self.start:
            return f"The CA is not valid until {self.start:%Y-%m-%d}. Check this computer's clock."
        if now > self.end:
            return f"The CA expired on {self.end:%Y-%m-%d}, so devices refuse HTTPS sites. {fix}"
        if self.is_ending():
            return f"The CA expires on {self.end:%Y-%m-%d}, and devices will then refuse HTTPS sites. {fix}"
        return None
