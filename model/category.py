"""A category's model, and its file: versioned JSON that runs no code and that a person can read and diff."""

import hashlib
import json
import re
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from model.catalogue import builtin_path
from model.support.errors import UserError
from model.support.files import write_atomically
from model.text import RULES_VERSION
from model.text.encoding import read_text
from model.text.language import normal_language

FORMAT = "lexgate-model"
FORMAT_VERSION = 1
ATTRIBUTE_KINDS = ("word", "word_pair")
CATEGORY_NAME = r"^[a-z][a-z0-9_-]{0,39}$"
_MAX_FILE_BYTES = 32 << 20

Ranker = Literal["weighted", "lexicographic"]
Strictness = Literal["lenient", "standard", "strict"]
# The share of ordinary pages that each strictness may wrongly block.
WRONG_BLOCK_RATES: dict[Strictness, float] = {"lenient": 0.001, "standard": 0.005, "strict": 0.02}


Weight = Annotated[float, Field(ge=-1000, le=1000)]


class Attribute(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    terms: Annotated[tuple[Annotated[str, Field(pattern=r"^\S+( \S+)?$")], ...], Field(min_length=1)]
    """The forms of one word, or of one pair of words. Any of them counts."""
    preferred: Literal[0, 1]
    """FlexRank's preferred value: 1 if having the attribute speaks for the category."""
    phrase: Weight = 0.0
    passage: Weight = 0.0
    page: Weight = 0.0
    """The weighted ranker's weights in the top-scoring phrase, the top-scoring passage and the whole page."""

    @property
    def strength(self) -> float:
        """About what one use adds to the log-odds of a page of ordinary length."""
        return self.phrase + self.passage + self.page / 4


class Memory(BaseModel):
    """The packed replay set (`training/fit/replay_set.py`), for retraining without the corpus. Scoring ignores it."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    rehearsal: str
    check: str
    common_words: str


class CategoryModel(BaseModel):
    """FlexRank's selected attributes, a ranker over them, and a threshold for each strictness."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    format: str = FORMAT
    format_version: int = FORMAT_VERSION
    text_rules: int = RULES_VERSION
    attribute_kinds: tuple[str, ...] = ATTRIBUTE_KINDS
    category: Annotated[str, Field(pattern=CATEGORY_NAME)]
    ranker: Ranker
    thresholds: dict[Strictness, Annotated[float, Field(ge=0, le=1)]]
    languages: tuple[str, ...] = ()
    """The languages that it saw enough examples of."""
    bias: Weight = 0.0
    training: dict[str, Any] = Field(default_factory=dict)
    """Where the model came from, for people. Scoring does not use it."""
    attributes: Annotated[tuple[Attribute, ...], Field(min_length=1)]
    scale: tuple[Annotated[str, Field(pattern="^[0-9a-f]+$")], ...] = ()
    """Lexicographic only: the training pages' bit patterns, sorted. A page's score is its percentile among them."""
    memory: Memory | None = None

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if missing := [name for name in get_args(Strictness) if name not in self.thresholds]:
            raise ValueError(f"there is no threshold for {missing[0]}")
        if self.ranker == "lexicographic" and not self.scale:
            raise ValueError("a lexicographic model needs a scale")
        return self

    @property
    def language_codes(self) -> frozenset[str]:
        """`languages` as `language_of` spells them. A file may have `bul` for `bg`."""
        return frozenset(map(normal_language, self.languages))

    def changed(self, **fields: Any) -> Self:
        """A copy with other fields. `model_copy` would keep the cached version."""
        return type(self)(**{name: getattr(self, name) for name in type(self).model_fields} | fields)

    @cached_property
    def version(self) -> str:
        """Names this exact model in verdicts."""
        return hashlib.sha256(self.model_dump_json(exclude={"training", "memory"}).encode()).hexdigest()[:12]


def category_name(text: str) -> str:
    """`social_networks` for `Social Networks`."""
    name = re.sub(r"[\s-]+", "_", text.strip().lower())
    if not re.fullmatch(CATEGORY_NAME, name):
        raise UserError(f'{text!r} cannot name a category. Use up to 40 letters from a to z, digits and "_".')
    return name


def card_of(model_path: Path) -> Path:
    return model_path.with_name(f"{model_path.stem}.card.md")


def load_model(source: Path | str) -> CategoryModel:
    """Load a model file, or a shipped model named as in `builtin:violence`."""
    path = locate(source)
    return parse_model(read_text(path, _MAX_FILE_BYTES), path)


def parse_model(text: str, path: Path | str) -> CategoryModel:
    """`path` says in errors where the text came from."""
    fix = "Restore it from a copy, or make it again with `lexgate train`."
    try:
        fields = json.loads(text)
    except json.JSONDecodeError as error:
        raise UserError(f"{path}: line {error.lineno}: the model is damaged or cut short. {fix}") from error
    except (RecursionError, ValueError):
        fields = None
    if not isinstance(fields, dict) or fields.get("format") != FORMAT:
        raise UserError(f"{path}: not a Lexgate model. Name a file made by `lexgate train`.")
    _refuse_unknown(path, fields)
    try:
        return CategoryModel.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "top level"
        raise UserError(f"{path}: {place}: the model is damaged ({first['msg']}). {fix}") from error


def save_model(model: CategoryModel, path: Path) -> None:
    """Write the file with one attribute a line."""
    lines = []
    for key, value in model.model_dump(mode="json").items():
        if key in ("attributes", "scale") and value:
            text = "[\n" + ",\n".join("  " + json.dumps(item, ensure_ascii=False) for item in value) + "\n ]"
        else:
            text = json.dumps(value, ensure_ascii=False)
        lines.append(f' "{key}": {text}')
    write_atomically(path, ("{\n" + ",\n".join(lines) + "\n}\n").encode())


def locate(source: Path | str) -> Path:
    name = str(source).removeprefix("builtin:")
    if name == str(source):
        return Path(source)
    try:
        return builtin_path(name)
    except ValueError as error:
        raise UserError(f"{source}: {error}.") from None


def _refuse_unknown(path: Path | str, fields: dict[str, Any]) -> None:
    fix = "Upgrade Lexgate, or train the model again with this release."
    for key, known in (("format_version", FORMAT_VERSION), ("text_rules", RULES_VERSION)):
        if fields.get(key) != known:
            raise UserError(f"{path}: {key} is {fields.get(key)!r}, and this release knows only {known}. {fix}")
    kinds = fields.get("attribute_kinds")
    for kind in kinds if isinstance(kinds, list) else ():
        if kind not in ATTRIBUTE_KINDS:
            raise UserError(f"{path}: attribute_kinds: this release does not know {kind!r}. {fix}")
