import engines
import numpy as np
import pytest

from plainleaf import Model

ENGINES = [
    "duckdb",
    "sqlite",
    pytest.param("postgres", marks=pytest.mark.postgres),
    pytest.param("spark", marks=pytest.mark.spark),
]


@pytest.fixture(scope="session", params=ENGINES)
def engine(request):
    with getattr(engines, request.param)() as started:
        yield started


@pytest.fixture(scope="session")
def agrees(engine):
    """Checks that the query gives Python's answers on some rows, and returns their verdicts."""

    def check(model, rows, stored=None, **options):
        table = (rows if stored is None else stored).with_row_index("id")
        engine.load(table)
        sql = model.to_sql(engine.dialect, **options)
        names, result = engine.query(f"SELECT * FROM ({sql}) AS scored ORDER BY id")
        assert names == [*table.columns, "prediction", "leaf", "support"]
        prediction, leaf, support = zip(*(row[-3:] for row in result), strict=True)
        assert list(leaf) == model.apply(rows).tolist()
        assert np.array_equal(prediction, model.predict(rows, **options))
        assert {type(value) for value in prediction} == {float}
        verdicts = Model(model.tree.with_evidence(joint=None)).audit(rows, **options)["support"]
        assert list(support) == verdicts.to_list()
        return set(support)

    return check
