from contextlib import ExitStack, closing

import pytest

from tests.support.local_console import Install

FAMILY = """\
# Our family's filter.
timezone = "UTC"

[proxy]
listen = "127.0.0.1:8080"   # keep this
no_inspect = [
    "bank.test",  # Dad's
]

[categories.games]
lists = ["games.txt"]

[categories.adult]
lists = ["adult.txt"]
always_block = "lists"

# Ana is nine.
[[groups]]
name = "Ana"
clients = ["10.0.1.0/24"]
block = ["violence", "games"]   # agreed in May
block_sites = ["www.chess.test", "video.test/shorts"]

# Everyone else.
[[groups]]
name = "others"
block = ["violence"]
"""


@pytest.fixture
def install_with(tmp_path):
    with ExitStack() as stack:
        for name in ("games", "adult"):
            (tmp_path / f"{name}.txt").write_text(f"{name}.test\n")
        yield lambda settings=FAMILY, **options: stack.enter_context(closing(Install(tmp_path, settings, **options)))


@pytest.fixture
def install(install_with):
    return install_with()


@pytest.fixture
def tab(install):
    return install.tab()
