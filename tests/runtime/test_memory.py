import pytest

from neolink.runtime import memory
from neolink.runtime.memory import TooLittleMemoryError, Work, check_memory, estimate

JOB = Work(("model", "measures", "scores"), scores=4)


def test_the_estimate_follows_the_graph_and_the_work():
    assert (
        estimate(10**6, 10**7, JOB) > estimate(10**5, 10**6, JOB) > estimate(10**5, 10**6, Work())
    )
    held = Work(("ranking",), rows=10**8)
    assert estimate(10**6, 10**6, held) > 5e9 > 1e9 > estimate(100, 1000, held)


@pytest.mark.parametrize(
    ("membership", "limits"),
    [
        ("0::/jobs/nightly", {"jobs/nightly/memory.max": "max", "jobs/memory.max": "500000000"}),
        ("0::/", {"memory.max": "500000000"}),
        ("5:cpu:/a\n4:memory:/host/path", {"memory/memory.limit_in_bytes": "500000000"}),
    ],
)
def test_a_containers_limit_counts(tmp_path, monkeypatch, membership, limits):
    for name, text in {"cgroup": membership, **limits}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    monkeypatch.setattr(memory, "_MEMBERSHIP", tmp_path / "cgroup")
    with pytest.raises(TooLittleMemoryError, match=r"allows 0\.5 GB"):
        check_memory(10**6, 10**7, JOB, force=False)
    with pytest.warns(RuntimeWarning, match="are free"):
        check_memory(10**6, 10**7, JOB, force=True)
    assert check_memory(10, 10, Work(), force=False) < 0.5e9
