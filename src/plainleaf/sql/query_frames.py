"""The frame of the query in each dialect.

A layout works out the inputs and the leaf once a row, under names that neither show in the result
nor meet the table's own. It also fences the leaf off: given a filter on the result, a planner
would copy all the rules into each place that names the leaf, and take minutes over it.
"""

# The table's row travels as one value, and unnest is the fence.
DUCKDB = """\
WITH plainleaf_inputs AS (  -- each input, however it is stored; NULL if missing
  SELECT
    struct_pack(*COLUMNS(*)) AS plainleaf_row,
    {inputs}
  FROM {table} AS t
), plainleaf_leaves AS (  -- one rule a leaf
  SELECT *,
    unnest([{rules}]) AS {leaf_name}
  FROM plainleaf_inputs
)
SELECT plainleaf_row.*,
  {prediction} AS {prediction_name},
  {leaf_name},
  {support} AS {support_name}
FROM plainleaf_leaves
"""

# Likewise, but the rules stay outside explode, where Spark would not compile them.
SPARK = """\
WITH plainleaf_inputs AS (  -- each input, however it is stored; NULL if missing
  SELECT
    struct(*) AS plainleaf_row,
    {inputs}
  FROM {table} AS t
), plainleaf_leaves AS (  -- one rule a leaf
  SELECT *,
    {rules} AS plainleaf_rule
  FROM plainleaf_inputs
)
SELECT plainleaf_row.*,
  {prediction} AS {prediction_name},
  {leaf_name},
  {support} AS {support_name}
FROM (SELECT *, explode(array(plainleaf_rule)) AS {leaf_name} FROM plainleaf_leaves)
"""

# OFFSET 0 is the fence.
POSTGRES = """\
SELECT t.*, scored.*
FROM {table} AS t CROSS JOIN LATERAL (
WITH plainleaf_inputs AS (  -- each input, however it is stored; NULL if missing
  SELECT
    {inputs}
  OFFSET 0
), plainleaf_leaves AS (  -- one rule a leaf
  SELECT *,
    {rules} AS {leaf_name}
  FROM plainleaf_inputs OFFSET 0
)
SELECT
  {prediction} AS {prediction_name},
  {leaf_name},
  {support} AS {support_name}
FROM plainleaf_leaves
) AS scored
"""

# SQLite has no LATERAL, but it reads a WITH table where it is used, so that one may refer to t.
SQLITE = """\
WITH plainleaf_inputs AS NOT MATERIALIZED (  -- each input, however it is stored; NULL if missing
  SELECT
    {inputs}
), plainleaf_leaves AS NOT MATERIALIZED (  -- one rule a leaf
  SELECT *,
    {rules} AS {leaf_name}
  FROM plainleaf_inputs
)
SELECT t.*,
  (SELECT {prediction} FROM plainleaf_leaves) AS {prediction_name},
  (SELECT {leaf_name} FROM plainleaf_leaves) AS {leaf_name},
  (SELECT {support} FROM plainleaf_leaves) AS {support_name}
FROM {table} AS t
"""
