import threading

import pytest

import neolink as nl
from neolink.suggest.features import candidate_retrieval
from neolink.suggest.training import holdout_validation, model_fitting
from tests.suggest.graphs import social


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_training_and_validation_keep_to_n_jobs_between_them(n_jobs, monkeypatch):
    train, validate = model_fitting._train, model_fitting.validate
    running, counts, threads, validated = [], [], set(), threading.Event()

    def counted(function):
        def run(*arguments):
            running.append(function)
            counts.append(len(running))
            threads.add(threading.current_thread())
            result = function(*arguments)
            running.pop()
            return result

        return run

    def train_throughout(task, job):
        if job[1] == model_fitting._SCORER:
            assert validated.wait(120)
        return train(task, job)

    def validate_and_tell(*arguments):
        result = validate(*arguments)
        validated.set()
        return result

    monkeypatch.setattr(candidate_retrieval, "_PAIRS_PER_CHUNK", 4096)  # several for each fold
    monkeypatch.setattr(model_fitting, "_train", counted(train_throughout))
    monkeypatch.setattr(model_fitting, "validate", validate_and_tell)
    monkeypatch.setattr(holdout_validation, "_list_chunk", counted(holdout_validation._list_chunk))
    nl.LinkPredictor(n_jobs=n_jobs).fit(nl.Graph.from_edges(social(100)))
    assert max(counts) == n_jobs
    assert (threads == {threading.current_thread()}) == (n_jobs == 1)
