"""`lexgate.toml`: its keys, and errors that name the key and the fix."""

import difflib
import ipaddress
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, get_args

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, PlainValidator, ValidationError, ValidationInfo
from pydantic_core import ErrorDetails

from model.category import CATEGORY_NAME, Strictness
from model.errors import UserError
from model.files import read_text

Network = ipaddress.IPv4Network | ipaddress.IPv6Network
_LARGEST_FILE = 4 << 20
PRIVATE_NETWORKS = tuple(
    ipaddress.ip_network(network)
    for network in ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "169.254.0.0/16", "fc00::/7", "fe80::/10")
)


class Endpoint(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def parse_endpoint(value: object) -> Endpoint:
    match = re.fullmatch(r"(?:\[([0-9a-fA-F:.]+)\]|([\w.-]+)):([0-9]{1,5})", str(value).strip())
    if not match or int(match[3]) > 65535:
        raise ValueError(f'{value!r} is not HOST:PORT. Write it as "127.0.0.1:8080" or "[::1]:8080"')
    return Endpoint(match[1] or match[2], int(match[3]))


def _network(value: object) -> Network:
    try:
        return ipaddress.ip_network(str(value).strip(), strict=False)
    except ValueError:
        raise ValueError(f'{value!r} is not an address or a network. Write it as "10.0.1.0/24"') from None


def _category_name(value: str) -> str:
    if not re.match(CATEGORY_NAME, value):
        raise ValueError(f'{value!r} cannot name a category. Use lower-case letters, digits and "_"')
    return value


def _beside_the_file(value: str, info: ValidationInfo) -> str:
    if value.startswith("builtin:") or not info.context:
        return value
    return str(info.context["folder"] / Path(value).expanduser())


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class ProxySettings(_Section):
    listen: Annotated[Endpoint, PlainValidator(parse_endpoint)] = Endpoint("127.0.0.1", 8080)
    on_unreadable: Literal["block", "allow"] = "block"
    allow_clients: tuple[Annotated[Network, PlainValidator(_network)], ...] = PRIVATE_NETWORKS
    connect_ports: frozenset[Annotated[int, Field(ge=1, le=65535)]] | None = None


class CategorySettings(_Section):
    strictness: Strictness = "standard"
    model: Annotated[str, AfterValidator(_beside_the_file)] | None = None


class Settings(_Section):
    format_version: Literal[1] = 1
    proxy: ProxySettings = ProxySettings()
    categories: dict[Annotated[str, AfterValidator(_category_name)], CategorySettings] = Field(default_factory=dict)


def load_settings(path: Path | None) -> Settings:
    """Read a settings file, or give the defaults if there is none."""
    if path is None:
        return Settings()
    try:
        fields = tomllib.loads(read_text(path, _LARGEST_FILE))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UserError(f'{path}: {error}. Write TOML: key = "value", with straight quotes.') from error
    try:
        return Settings.model_validate(fields, context={"folder": path.parent})
    except ValidationError as error:
        raise UserError(f"{path}: {_explain(error.errors()[0])}") from error


def _explain(error: ErrorDetails) -> str:
    steps = [step for step in error["loc"] if step != "[key]"]
    place = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps).lstrip(".")
    if error["type"] == "extra_forbidden":
        known = _keys_at(steps[:-1])
        nearest = difflib.get_close_matches(str(steps[-1]).lower(), known, n=1, cutoff=0.5)
        fix = f'Did you mean "{nearest[0]}"?' if nearest else f"The keys here are {', '.join(known)}."
        return f"{place}: unknown key. {fix}"
    if error["type"] == "value_error":
        return f"{place}: {error['msg'].removeprefix('Value error, ')}.".removeprefix(": ")
    if error["type"] == "missing":
        return f"{place}: this key is needed. Add it."
    if error["type"] in ("tuple_type", "frozen_set_type"):
        return f"{place}: {error['input']!r} is not a list. Put it in square brackets."
    if error["type"] in ("model_type", "dict_type"):
        return f"{place}: this is a section. Write it as [{place}], with its keys on the lines below."
    return f"{place}: {error['input']!r} is not valid. {error['msg'].replace('Input should be', 'Use')}."


def _keys_at(steps: list[int | str]) -> list[str]:
    section: type[BaseModel] = Settings
    for step in steps:
        if isinstance(step, str) and step in section.model_fields:
            section = _section_in(section.model_fields[step].annotation) or section
    return list(section.model_fields)


def _section_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_section_in, get_args(annotation))), None)
