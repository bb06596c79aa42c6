"""`lexgate ca`"""

import shlex
import sys
import textwrap
from typing import Annotated

import typer

from lexgate.options import StateDir
from lexgate.output import print_error
from model.support.files import DEFAULT_STATE_DIR


def ca(
    state_dir: StateDir = DEFAULT_STATE_DIR,
    pem: Annotated[bool, typer.Option("--pem", help="Print only the certificate, to save or pass on.")] = False,
) -> None:
    """Show the CA's certificate, and how to trust it on each system."""
    from proxy_addon.net.ca import ensure_ca, fingerprint
    from proxy_addon.net.ca_validity import Validity
    from proxy_addon.pages.wording import TRUST_STEPS

    path = ensure_ca(state_dir)
    if warning := Validity.of(path.read_bytes()).warning(state_dir):
        print_error(f"warning: {warning}")
    if pem:
        sys.stdout.write(path.read_text())
        return
    quoted = shlex.quote(str(path))
    commands = {
        "Windows": [f'certutil -addstore -f Root "{path.name}"'],
        "macOS": [f"sudo security add-trusted-cert -d -k /Library/Keychains/System.keychain {quoted}"],
        "Linux": [f"sudo cp {quoted} /usr/local/share/ca-certificates/lexgate.crt && sudo update-ca-certificates"],
        "Chrome, ChromeOS": [f"certutil -d sql:$HOME/.pki/nssdb -A -t C,, -n Lexgate -i {quoted}  # on Linux"],
    }
    print(f"Certificate: {path}\nSHA-256:     {fingerprint(path.read_bytes())}")
    print("A device that uses the proxy can also download it from http://lexgate.test/")
    for system, steps in TRUST_STEPS.items():
        print(f"\n{system}\n{textwrap.fill(steps, 100, initial_indent='  ', subsequent_indent='  ')}")
        for command in commands.get(system, ()):
            print(f"  Or: {command}")
    print(f"\nKeep {path.with_name('mitmproxy-ca.pem')} secret: it holds the key, which can pose as any site.")
