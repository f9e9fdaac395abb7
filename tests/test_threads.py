"""How many threads a job may use."""

import joblib
import numpy as np
import pytest

from plainleaf import threads
from plainleaf.errors import PlainleafError

V1 = "cpu,cpuacct/cpu.cfs_"


@pytest.fixture
def eight_cores(monkeypatch):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(8), raising=False)
    monkeypatch.setattr(threads, "_cgroup_quotas", lambda _: [])
    for name in ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize(
    ("membership", "files", "quotas"),
    [
        ("0::/", {"cpu.max": "150000 100000\n"}, [2]),
        ("0::/", {"cpu.max": "max 100000\n"}, []),
        ("0::/pod/job", {"pod/cpu.max": "50000 100000", "pod/job/cpu.max": "max 100000"}, [1]),
        ("4:cpu,cpuacct:/docker/1", {V1 + "quota_us": "300000\n", V1 + "period_us": "100000"}, [3]),
        ("4:cpu,cpuacct:/", {V1 + "quota_us": "-1\n", V1 + "period_us": "100000\n"}, []),
        ("", {}, []),
    ],
)
def test_quotas_are_read_from_both_versions_of_cgroups(tmp_path, membership, files, quotas):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in {**files, "proc/self/cgroup": membership}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert threads._cgroup_quotas(tmp_path) == quotas


def test_the_tightest_limit_holds_unless_a_count_is_asked_for(eight_cores, monkeypatch):
    assert threads.thread_count(1e9) == 8
    monkeypatch.setattr(threads, "_cgroup_quotas", lambda _: [4, 6])
    assert threads.thread_count(1e9) == 4
    monkeypatch.setenv("OMP_NUM_THREADS", "3,1")
    assert threads.thread_count(1e9) == 3
    assert threads.thread_count(1e9, 5) == 5


def test_joblib_workers_keep_to_their_share():
    with joblib.parallel_config("loky", inner_max_num_threads=1):
        counts = joblib.Parallel(2)(joblib.delayed(threads.thread_count)(1e9) for _ in range(2))
    assert counts == [1, 1]


def test_negative_counts_go_back_from_all_cores(eight_cores):
    given = [None, 3, np.int64(2), -1, -2, -99]
    assert list(map(threads.checked_threads, given)) == [None, 3, 2, 8, 7, 1]


@pytest.mark.parametrize("wrong", [0, 1.5, "2", True])
def test_other_counts_are_refused(wrong):
    with pytest.raises(PlainleafError, match="or -1 for all cores"):
        threads.checked_threads(wrong)
