"""Data and helpers that the report's tests share."""

import html
import re

import numpy as np
import polars as pl

import plainleaf

CARS = plainleaf.example_path()


def words_in(markup):
    markup = re.sub(r"<script.*?</script>", "", markup, flags=re.S)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def section(text, name):
    return words_in(re.search(rf'<section id="{name}">(.*?)</section>', text, re.S)[1])


def policies(seed, rows=4000, times=1.0):
    """Young drivers and the city claim more; `times` scales every rate."""
    rng = np.random.default_rng(seed)
    age, years = rng.integers(18, 80, rows), rng.uniform(0.2, 1, rows).round(2)
    zone = rng.choice(["city", "town", "farm"], rows)
    rate = 0.3 * (1 + 3 * (age < 30)) * (1 + (zone == "city"))
    claims = rng.poisson(rate * years * times)
    return pl.DataFrame({"age": age, "zone": zone, "years": years, "claims": claims})


def claims_model(data, **options):
    return plainleaf.fit(data, "claims", loss="poisson", exposure="years", **options)


def smooth(seed, rows=4000):
    """So little noise that a tree for it has hundreds of leaves."""
    rng = np.random.default_rng(seed)
    a, b = rng.random((2, rows)).round(4)
    y = np.sin(6 * a) + 4 * (b - 0.5) ** 2 + rng.normal(0, 0.01, rows)
    return pl.DataFrame({"a": a, "b": b, "y": y})
