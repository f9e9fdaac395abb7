"""What differs between engines. In a template, {x} is the column or expression at hand."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from plainleaf.data.predictors import Kind
from plainleaf.errors import PlainleafError
from plainleaf.sql import doubles, query_frames

_LONG = 2_000  # characters
_PLAIN_NUMBER = "'^[-+]?(0|[1-9][0-9]{{0,99}})([.][0-9]{{1,99}})?([eE][-+]?[0-9]{{1,2}})?$'"
_ANY_NUMBER = "'^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)?$'"
_TIME = "[T ][0-9]+:[0-9:.]+"
_ZONE = " ?(Z|UTC|[-+][0-9:]+)"
_ISO_DATE = f"'^[0-9]{{{{4}}}}-[0-9]+-[0-9]+({_TIME}({_ZONE})?)?$'"
_ENDS_IN_ZONE = f"'{_TIME}{_ZONE}$'"
_SQLITE_DATE = "{x} GLOB '[0-9][0-9][0-9][0-9]-*' AND {read} IS NOT NULL"


def _readable(matches: str) -> dict[Kind, str]:
    """Engines would guess at other text: 01/09/2024 as January, or 2024 as its first day."""
    patterns = {Kind.NUMERIC: _ANY_NUMBER, Kind.DATE: _ISO_DATE, Kind.DATETIME: _ISO_DATE}
    return {kind: matches.replace("PATTERN", pattern) for kind, pattern in patterns.items()}


def _standard_string(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _postgres_string(text: str) -> str:
    """E'...' reads a backslash the same way under every server setting."""
    plain = _standard_string(text)
    return "E" + plain.replace("\\", "\\\\") if "\\" in text else plain


def _spark_string(text: str) -> str:
    """Spark would put a setting's value in place of ${name}."""
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'").replace("${", "$\\{") + "'"


@dataclass(frozen=True, kw_only=True)
class Dialect:
    title: str
    layout: str
    most_predictors: int
    most_leaves: int = 200_000  # past this, the engine takes minutes just to prepare the query
    double: Callable[[float], str] = doubles.with_exponent
    quoted: Callable[[str], str] = _standard_string
    carriage_return: str = "chr(13)"
    substitutes: bool = False  # fills in ${name} even inside a quoted name
    quote: str = '"'
    name_key: Callable[[str], object]  # names with the same key are one name to the engine
    date: str = "DATE '{x}'"
    moment: str = "TIMESTAMP '{x}'"

    read: Mapping[Kind, str]  # a column as a number, date or time; NULL where missing
    readable: Mapping[Kind, str]  # whether text is written in the one way that is beyond doubt
    since_1970: Mapping[Kind, str]  # what `read` gave, in days or microseconds
    text: str  # compared byte by byte, whatever the column's collation
    trimmed: str
    holds_numbers: str
    holds_booleans: str | None  # None: the engine has no such type
    holds_dates: str | None  # or times
    spells_number: str  # plainly, and without leading zeros
    as_number: str  # for a column that holds or spells one
    most_terms: int = 10_000  # in one sum
    longest_equation: int = 1_000_000  # terms; past this, the engine cannot even add up in stages
    stops_on_underflow: bool = False
    least: str = "LEAST"
    greatest: str = "GREATEST"
    fail: str  # stops the query with the message {x}, in place of a value of this {kind}
    long_expression: str = "{x}"
    time_note: str = "Times with a zone are compared in UTC."

    def string(self, text: str) -> str:
        """A carriage return is spelled out, since editors and file readers rewrite it."""
        if "\0" in text:
            raise PlainleafError(f"{self.title} cannot express the NUL character in {text!r}.")
        return f" || {self.carriage_return} || ".join(map(self.quoted, text.split("\r")))

    def expression(self, text: str) -> str:
        """A whole column's expression, in the form that suits its length."""
        return self.long_expression.format(x=text) if len(text) > _LONG else text

    def name(self, name: str) -> str:
        if not name or "\0" in name or (self.substitutes and "${" in name):
            raise PlainleafError(f"{self.title} cannot express the name {name!r}. Rename it.")
        return self.quote + name.replace(self.quote, 2 * self.quote) + self.quote


def _ascii_case(name: str) -> bytes:
    return name.encode().lower()


DIALECTS = {
    "duckdb": Dialect(
        title="DuckDB",
        layout=query_frames.DUCKDB,
        most_terms=900,
        most_predictors=10_000,
        name_key=_ascii_case,
        read={
            Kind.NUMERIC: "NULLIF(CAST({x} AS DOUBLE), CAST('NaN' AS DOUBLE))",
            Kind.DATE: "CAST({x} AS DATE)",
            Kind.DATETIME: "CASE WHEN typeof({x}) = 'TIMESTAMP WITH TIME ZONE'"
            f" OR regexp_matches(CAST({{x}} AS VARCHAR), {_ENDS_IN_ZONE})"
            " THEN make_timestamp(epoch_us(CAST({x} AS TIMESTAMPTZ)))"
            " ELSE CAST({x} AS TIMESTAMP) END",
        },
        readable=_readable("regexp_matches({x}, PATTERN)"),
        since_1970={Kind.DATE: "({x} - DATE '1970-01-01')", Kind.DATETIME: "epoch_us({x})"},
        text="CAST({x} AS VARCHAR) COLLATE C",
        trimmed="trim({x}, e' \\t\\r\\n')",
        holds_numbers="regexp_matches(typeof({x}), '^(U?[A-Z]*INT(EGER)?$|FLOAT|DOUBLE|DECIMAL)')",
        holds_booleans="typeof({x}) = 'BOOLEAN'",
        holds_dates="regexp_matches(typeof({x}), '^(DATE|TIMESTAMP)')",
        spells_number=f"regexp_matches({{x}}, {_PLAIN_NUMBER})",
        as_number="TRY_CAST({x} AS DOUBLE)",
        fail="error({x})",
    ),
    "sqlite": Dialect(
        title="SQLite",
        layout=query_frames.SQLITE,
        most_predictors=1_990,
        most_leaves=20_000,
        double=doubles.for_sqlite,
        name_key=_ascii_case,
        carriage_return="char(13)",
        date="'{x}'",
        moment="'{x}'",
        read={
            Kind.NUMERIC: "CAST({x} AS REAL)",
            Kind.DATE: "date(substr({x}, 1, 10))",
            # SQLite's own functions round to milliseconds, so the fraction goes around them.
            Kind.DATETIME: "datetime(substr({x}, 1, 19) || ltrim(substr({x}, 20), '.0123456789'))"
            " || substr(printf('%.9f', '0' || substr({x}, 20)), 2, 7)",
        },
        readable={
            Kind.NUMERIC: "CAST({x} AS NUMERIC) = {x}",
            Kind.DATE: _SQLITE_DATE,
            Kind.DATETIME: _SQLITE_DATE,
        },
        since_1970={
            Kind.DATE: "(strftime('%s', {x}) / 86400)",
            Kind.DATETIME: "(strftime('%s', substr({x}, 1, 19)) * 1000000 + substr({x}, 21))",
        },
        text="CAST({x} AS TEXT) COLLATE BINARY",
        trimmed="trim({x}, char(32, 9, 13, 10))",
        holds_numbers="typeof({x}) IN ('integer', 'real')",
        spells_number="CAST({x} AS NUMERIC) = {x} AND {x} NOT GLOB '0[0-9]*'",
        as_number="CAST({x} AS REAL)",
        holds_booleans=None,
        holds_dates=None,
        most_terms=150,
        least="min",
        greatest="max",
        fail="json_extract('0', {x})",  # SQLite's way to raise an error: it quotes the bad path
    ),
    "postgres": Dialect(
        title="PostgreSQL",
        layout=query_frames.POSTGRES,
        most_predictors=1_590,
        double=doubles.as_float8,
        quoted=_postgres_string,
        name_key=lambda name: name.encode()[:63].decode(errors="ignore"),
        read={
            # By way of text, since a cast from a boolean to a double does not even compile.
            Kind.NUMERIC: "CASE CAST(pg_typeof({x}) AS text)"
            " WHEN 'boolean' THEN CAST(CAST({x} AS text) = 'true' AS integer)"
            " WHEN 'real' THEN NULLIF(CAST(CAST({x} AS text) AS float4), 'NaN')"
            " ELSE NULLIF(CAST(CAST({x} AS text) AS float8), 'NaN') END",
            Kind.DATE: "CAST({x} AS date)",
            Kind.DATETIME: "CASE WHEN pg_typeof({x}) = 'timestamptz'::regtype"
            f" OR CAST({{x}} AS text) ~ {_ENDS_IN_ZONE}"
            " THEN CAST({x} AS timestamptz) AT TIME ZONE 'UTC' ELSE CAST({x} AS timestamp) END",
        },
        readable=_readable("{x} ~ PATTERN"),
        since_1970={
            Kind.DATE: "({x} - DATE '1970-01-01')",
            Kind.DATETIME: "(EXTRACT(EPOCH FROM {x}) * 1000000)",
        },
        text='CAST({x} AS text) COLLATE "default"',
        trimmed="btrim({x}, E' \\t\\r\\n')",
        holds_numbers="pg_typeof({x}) IN ('int2', 'int4', 'int8', 'float4', 'float8', 'numeric')",
        holds_booleans="pg_typeof({x}) = 'boolean'::regtype",
        holds_dates="pg_typeof({x}) IN ('date', 'timestamp', 'timestamptz')",
        spells_number=f"{{x}} ~ {_PLAIN_NUMBER}",
        as_number="CAST(CAST({x} AS text) AS float8)",
        stops_on_underflow=True,
        fail="CAST(CAST(CAST({x} AS boolean) AS text) AS {kind})",
        # On a large table PostgreSQL compiles expressions, which for many leaves takes minutes. It
        # leaves alone those in a list of VALUES, and prepares them once if they hold a subquery.
        long_expression="(SELECT max(column1) FROM (VALUES (NULL), /* not to be compiled */"
        " (CASE WHEN TRUE IN (SELECT TRUE) THEN {x} END)) AS once)",
    ),
    "spark": Dialect(
        title="Spark SQL",
        layout=query_frames.SPARK,
        most_predictors=10_000,
        most_leaves=10_000,
        longest_equation=300,
        quoted=_spark_string,
        substitutes=True,
        quote="`",
        name_key=str.lower,
        moment="TIMESTAMP_NTZ '{x}'",
        read={
            Kind.NUMERIC: "nanvl(CAST({x} AS DOUBLE), NULL)",
            Kind.DATE: "CAST({x} AS DATE)",
            Kind.DATETIME: f"IF(CAST({{x}} AS STRING) RLIKE {_ENDS_IN_ZONE},"
            " TIMESTAMP_NTZ '1970-01-01'"
            # Before a zone, Spark needs the seconds.
            " + INTERVAL '0.000001' SECOND * unix_micros(CAST(regexp_replace(CAST({x} AS STRING),"
            " '([T ][0-9]+:[0-9]+)( ?[-+Z])', '$1:00$2') AS TIMESTAMP)),"
            " CAST({x} AS TIMESTAMP_NTZ))",
        },
        readable=_readable("{x} RLIKE PATTERN"),
        since_1970={
            Kind.DATE: "unix_date({x})",
            Kind.DATETIME: "timestampdiff(MICROSECOND, TIMESTAMP_NTZ '1970-01-01', {x})",
        },
        text="CAST({x} AS STRING)",
        trimmed="btrim({x}, ' \\t\\r\\n')",
        holds_numbers="typeof({x}) RLIKE '^([a-z]*int$|float|double|decimal)'",
        holds_booleans="typeof({x}) = 'boolean'",
        holds_dates="typeof({x}) RLIKE '^(date|timestamp)'",
        spells_number=f"{{x}} RLIKE {_PLAIN_NUMBER}",
        as_number="TRY_CAST({x} AS DOUBLE)",
        fail="raise_error({x})",
        # Spark compiles a query into one Java method, which is slow from some dozens of leaves and
        # runs out of memory at a thousand. Given an array_sort, it compiles small methods instead.
        long_expression="IF(array_sort(array(TRUE))[0] /* compile in parts */, {x}, NULL)",
        time_note="Times are read in the session's zone: set it to UTC if training's had a zone.",
    ),
}
_OTHER_NAMES = {"postgresql": "postgres", "sqlite3": "sqlite", "sparksql": "spark"}


def dialect_named(name: object) -> Dialect:
    key = str(name).lower().replace(" ", "")
    if (dialect := DIALECTS.get(_OTHER_NAMES.get(key, key))) is None:
        raise PlainleafError(f"dialect must be one of {', '.join(DIALECTS)}, not {name!r}.")
    return dialect
