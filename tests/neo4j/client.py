"""The nightly job as the fault suite runs it, in a process that can be killed."""

import logging
import os
import sys

import neolink as nl
from neolink.neo4j.errors import WriteInterrupted
from neolink.neo4j.write import batch_writer, job_lease

SAID_WHAT_WAS_COMMITTED = 3
INTERRUPTED_OUTSIDE_THE_JOB = 4


def nightly(target, password=None):
    options = {"label": "Person", "rel": "KNOWS", "key": "id", "where": "n.active"}
    with nl.Neo4j(target, password=password, **options) as db:
        # Ranking by one score writes as the model does, and spares each point the training.
        stages = {"measures": "pagerank", "scores": "jaccard", "score": "adamic_adar"}
        return nl.run(db, k=4, write=True, **stages).written


def main(uri, password, log):
    os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), sys.stderr.fileno())
    logging.basicConfig(format="%(asctime)s %(threadName)s %(message).300s")
    logging.getLogger("neo4j").setLevel(logging.DEBUG)  # It masks the password.
    job_lease.LEASE_SECONDS = 1.0
    batch_writer.BATCH_ROWS = 8
    try:
        nightly(uri, password)
    except WriteInterrupted as error:
        assert "Committed so far" in str(error)
        sys.exit(SAID_WHAT_WAS_COMMITTED)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED_OUTSIDE_THE_JOB)
