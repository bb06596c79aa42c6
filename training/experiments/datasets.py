"""The papers' data sets and printed tables, from a folder laid out as docs/papers.md says."""

import csv
import itertools
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import arff
import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

from model.estimators import ColumnBinarizer
from model.support.arrays import BoolArray, FloatArray, IndexArray
from model.support.errors import UserError
from training.corpora.files import file_errors, read_lines

# The thesis's sets in the order that it numbers them, each with its positive class.
UCI_SETS = dict(
    pair.split("=")
    for pair in """anneal=3 breast-cancer=recurrence-events breast-w=malignant car=unacc credit-a=+ credit-g=bad
    dermatology=1 diabetes=tested_positive glass=headlamps haberman=2 hayes-roth=1 heart-statlog=present ionosphere=b
    kr-vs-kp=nowin letter=A liver-disorders=1 lymph=metastases mfeat-pixel=1 molec-bio=+ monks-1=1 monks-2=1 monks-3=0
    postoper-pat=A sonar=Rock splice=EI tic-tac-toe=negative""".split()
)
TEXT_SETS = {
    "Hitech": "medical",
    "Review_Polarity": "pos",
    "CSTR": "Artificial Intelligence",
    "SyskillWebert": "BioMedical",
    "IrishEconomicSentiment": "positive",
    "Classic4": "cacm",
    "LATimes": "Metro",
}
THESIS_NUMBERS = {name: str(number) for number, name in enumerate([*UCI_SETS, *TEXT_SETS], 1)}
CLAS_SETS = """sonar breastcancer australian diabetes breastHess bupa haberman banknote fertility parkinsons climate
    ILPD german heart golub""".split()
# Some ARFF files declare a numeric column's range, which the format does not provide for.
_RANGE = re.compile(r"^(@attribute\s.*\s(?:integer|real))\s*\[.*", re.IGNORECASE)


def find(folder: Path, name: str) -> Path:
    for kind, packing in itertools.product((".arff", ".jsonl", ".csv"), (".gz", "")):
        if (path := folder / f"{name}{kind}{packing}").is_file():
            return path
    raise UserError(
        f"{folder / name}.*: no such file. Lay the data out as docs/papers.md says, and name it with --data."
    )


def thesis_file(data: Path, name: str) -> Path:
    return find(data / ("uci" if name in UCI_SETS else "text"), name)


@lru_cache(maxsize=2)
def thesis_set(data: Path, name: str) -> tuple[sparse.csr_matrix, BoolArray]:
    """Counts of words, or a table's complete rows in ten bins a column; and which rows are positive."""
    path = thesis_file(data, name)
    with _reading(path):
        lines = (_RANGE.sub(r"\1", line) for line in read_lines(path))
        if ".jsonl" in path.suffixes:
            documents = [json.loads(line) for line in lines if line.strip()]
            X = CountVectorizer(min_df=2, stop_words="english").fit_transform(d["text"] for d in documents)
            labels = [document["label"] for document in documents]
        elif name in TEXT_SETS:
            table = arff.load(lines, encode_nominal=True, return_type=arff.COO)
            values, rows, columns = table["data"]
            whole = sparse.csr_matrix((values, (rows, columns)), shape=(max(rows) + 1, len(table["attributes"])))
            X, labels = (
                whole[:, :-1],
                [table["attributes"][-1][1][int(code)] for code in whole[:, -1].toarray().ravel()],
            )
        else:
            table = arff.load(lines)
            used = [place for place, (column, _) in enumerate(table["attributes"]) if column != "Instance_name"]
            complete = np.array([row for row in table["data"] if None not in row], dtype=object)[:, used]
            X, labels = ColumnBinarizer().fit_transform(complete[:, :-1]), list(complete[:, -1])
        positive = np.array(labels) == (UCI_SETS | TEXT_SETS)[name]
        if positive.all() or not positive.any():
            raise ValueError(f"the class {(UCI_SETS | TEXT_SETS)[name]!r} must be some of the rows")
    return sparse.csr_matrix(X, dtype=np.float64), positive


def clas_set(data: Path, name: str) -> tuple[FloatArray, BoolArray, IndexArray]:
    """The rows, already scaled; which are positive; and each one's test fold."""
    path, folds_path = find(data / "clas", name), find(data / "clas" / "folds", name)
    with _reading(path):
        table = np.loadtxt(read_lines(path), delimiter=",", skiprows=1, ndmin=2)
    with _reading(folds_path):
        folds = np.loadtxt(read_lines(folds_path), dtype=np.intp, skiprows=1)
        if len(folds) != len(table):
            raise ValueError(f"{len(folds)} lines for {len(table)} rows")
    return table[:, :-1], table[:, -1] > 0, folds


def printed(data: Path, table: str) -> dict[str, dict[str, float]]:
    """A paper's table, by its first column. Empty if the folder does not have it."""
    path = data / "tables" / f"{table}.csv"
    if not path.is_file():
        return {}
    with _reading(path):
        rows = list(csv.DictReader(read_lines(path)))
        return {
            next(iter(row.values())): {key: float(value) for key, value in row.items() if key != "dataset" and value}
            for row in rows
        }


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        with file_errors(path):
            yield
    except (ValueError, KeyError, IndexError, TypeError, arff.ArffException) as error:
        raise UserError(f"{path}: cannot be read ({error}). docs/papers.md gives its format.") from error
