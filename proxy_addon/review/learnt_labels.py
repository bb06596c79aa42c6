"""Which labels a retrained model has learnt from. The record is in its file, so it goes wherever the model does."""

from collections.abc import Iterable, Mapping, Sequence

from model.category import CategoryModel
from proxy_addon.review.model_versions import ModelVersion
from proxy_addon.storage.database import Row

# In a model's `training`: the label of each page, by the page's key.
_LEARNT = "learnt_labels"


def recorded(version: ModelVersion) -> Mapping[str, bool] | None:
    """None for a model that the first release retrained, which kept no record."""
    if version.time is None or version.revision is None:
        return {}
    record: Mapping[str, bool] | None = version.model.training.get(_LEARNT)
    return record


def with_record(model: CategoryModel, earlier: Mapping[str, bool], labels: Iterable[Row]) -> CategoryModel:
    record = {**earlier, **{row["key"]: row["label"] for row in labels}}
    return model.changed(training=model.training | {_LEARNT: record})


def has_learnt(version: ModelVersion, label: Row) -> bool:
    if (record := recorded(version)) is None:
        return bool(label["time"] <= version.time)
    return bool(record.get(label["key"]) == label["label"])


def count_withdrawn(version: ModelVersion, labels: Sequence[Row]) -> int:
    """How many of the labels that it learnt from have been removed or changed. `labels` are all of its category's."""
    record, revision = recorded(version), version.revision
    learnt = revision.labels if record is None and revision else len(record or ())
    return max(0, learnt - sum(has_learnt(version, label) for label in labels))
