"""What a list the size of UT1's adult list adds to a start, in time and in memory."""

import random
import string
import subprocess
import sys
import tempfile
import time
from pathlib import Path

DOMAINS = 4_600_000
# Random names share less than real ones, so they make a larger trie. Every page of it is touched before measuring.
_START = """
import pathlib, re, sys, time
from proxy_addon.rules.loader import load_rules
start = time.perf_counter()
rules = load_rules(pathlib.Path(sys.argv[1]), pathlib.Path(sys.argv[2]))
loaded = time.perf_counter()
names = sys.stdin.read().split()
begun = time.perf_counter()
found = sum(bool(rules.lists[0][2].find("www." + name)) for name in names)
each = (time.perf_counter() - begun) / len(names)
memory = dict(re.findall(r"(Rss\\w+):\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text()))
print(loaded - start, int(memory["RssAnon"]) / 1000, int(memory["RssFile"]) / 1000, each * 1e6, found)
"""


def start(config: Path, sample: list[str]) -> list[float]:
    command = [sys.executable, "-c", _START, str(config), str(config.parent / "state")]
    return list(map(float, subprocess.check_output(command, input=" ".join(sample), text=True).split()))


def main() -> None:
    rng, endings = random.Random(0), ["com"] * 5 + ["net", "org", "blogspot.com", "tumblr.com", "com.br"]
    names = [
        "".join(rng.choices(string.ascii_lowercase, k=rng.randint(7, 20))) + "." + rng.choice(endings)
        for _ in range(DOMAINS)
    ]
    with tempfile.TemporaryDirectory() as folder:
        config, sample = Path(folder, "lexgate.toml"), names[:: DOMAINS // 100_000]
        Path(folder, "domains").write_text("\n".join(names))
        # Reading any settings loads chardet's tables, so the start to compare with has a list too, of one domain.
        config.write_text('[categories.adult]\nlists = ["one"]')
        Path(folder, "one").write_text(names[0])
        start(config, sample[:1])
        without = start(config, sample)
        config.write_text('[categories.adult]\nlists = ["domains"]')
        begun = time.perf_counter()
        start(config, sample[:1])
        print(f"{DOMAINS:,} domains compile once, in {time.perf_counter() - begun:.0f} s")
        seconds, private, shared, each, found = start(config, sample)
    print(f"Then they add {seconds - without[0]:.3f} s to a start of {without[0]:.3f} s,")
    print(f"{private - without[1]:.0f} MB to each worker, and {shared - without[2]:.0f} MB that workers share")
    print(f"A look-up takes {each:.0f} microseconds; {found:.0f} of {len(sample)} listed names were found")


if __name__ == "__main__":
    main()
