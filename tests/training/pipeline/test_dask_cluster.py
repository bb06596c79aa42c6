import pytest
from distributed import Client, LocalCluster

from tests.support import corpus
from tests.support.proxy import lexgate


@pytest.mark.exhaustive
def test_a_cluster_of_two_reads_the_pages_runs_the_folds_and_gives_the_same_model(tmp_path):
    games = corpus.write(tmp_path / "games.jsonl", corpus.records(60, 740))

    def train(folder, *options):
        result = lexgate("train", games, "--category", "games", "--out", tmp_path / folder / "m.json", *options)
        assert result.returncode == 0, result.stderr
        return [(tmp_path / folder / name).read_text() for name in ("m.json", "m.card.md")]

    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster) as client:
        client.get_task_stream()
        remote = train("remote", "--scheduler", cluster.scheduler_address)
        tasks = client.get_task_stream()
    assert remote == train("local")
    assert len({task["worker"] for task in tasks}) == 2
    assert all(any(name in str(task["key"]) for task in tasks) for name in ("_read_batch", "_judge_held_out"))


def test_a_bad_scheduler_gets_one_line(tmp_path):
    games = corpus.write(tmp_path / "games.jsonl", corpus.records())
    result = lexgate("train", games, "--category", "games", "--out", tmp_path / "m.json", "--scheduler", "what://:x")
    assert (
        result.returncode == 2 and result.stderr.startswith("lexgate: --scheduler:") and result.stderr.count("\n") == 1
    )
