"""How long rules take to print and to read, and a worked solution to write.

python benchmarks/rules.py
"""

import time
from collections.abc import Callable

import numpy as np

import plainleaf

LEAVES = 10_000
STEPS = 5_000


def seconds(job: Callable[[], object]) -> float:
    """The CPU time of a second run, so that compiling is left out."""
    job()
    start = time.process_time()
    job()
    return time.process_time() - start


def staircase(steps: int) -> list[str]:
    """A chain that cuts two predictors in turn, so that only one split at a time is possible."""
    rules, low = [], {"x": "", "z": ""}
    for step in range(steps):
        name = "xz"[step % 2]
        rules.append(" and ".join([*filter(None, low.values()), f"{name} <= {step} -> {step}"]))
        low[name] = f"{name} > {step}"
    return [*rules, " and ".join(low.values()) + " -> -1"]


def refuse(lines: list[str]) -> None:
    try:
        plainleaf.from_rules(lines)
    except plainleaf.PlainleafError:
        return
    raise AssertionError("faulty rules were accepted")


def main() -> None:
    rng = np.random.default_rng(0)
    x = rng.random((1_000_000, 10))
    y = 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 10 * x[:, 3] + rng.normal(size=len(x))
    large = plainleaf.fit(x[:100_000], y[:100_000], max_leaves=LEAVES)
    lines, chain = large.rules().splitlines(), staircase(STEPS)
    shuffled = rng.permutation(lines).tolist()
    model = plainleaf.fit(x, y, max_depth=8)
    jobs = {
        f"print {large.n_leaves:,} rules": large.rules,
        "read them": lambda: plainleaf.from_rules(lines),
        "read them shuffled": lambda: plainleaf.from_rules(shuffled),
        "refuse them, with one rule twice": lambda: refuse([lines[LEAVES // 2], *lines]),
        f"read a chain {STEPS:,} deep": lambda: plainleaf.from_rules(chain),
        "worked solution, 1,000,000 x 10": lambda: model.worked(x, y),
    }
    for name, job in jobs.items():
        print(f"{name:36}{seconds(job):6.1f} s", flush=True)


if __name__ == "__main__":
    main()
