"""What a column's name suggests about it, where its values alone cannot tell."""

import re

_ID_WORDS = {"id", "num", "number", "no", "nr", "nbr", "key", "ref"}
_INDIVIDUALS = {
    "patient", "subject", "participant", "person", "individual", "student", "employee", "animal",
    "policy", "pol", "policyholder", "insured", "customer", "cust", "client", "member", "account",
    "household", "user",
}  # fmt: skip
_EXPOSURE = re.compile(
    r"(earned |policy |total )?(exposures?|expos?)( years?| months?| days?| time)?"
    r"|(person|policy|car|vehicle|patient|p|earned) ?(years?|yrs|time)"
    r"|(time|years|days|months) at risk"
)
_WORD = re.compile(r"ID(?=[a-z]{2})|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_LENGTHS_OF_TIME = {"years", "months", "days", "duration", "time"}


def _words(name: str) -> list[str]:
    """`PolicyNum`, `policy_num` and `policynum` all give policy and num."""
    words = [word.lower() for word in _WORD.findall(name)]
    for ending in _ID_WORDS:
        if len(words) == 1 and words[0].removesuffix(ending) in _INDIVIDUALS - set(words):
            return [words[0].removesuffix(ending), ending]
    return words


def names_an_id(name: str) -> bool:
    words = _words(name)
    return names_individuals(name) or (bool(words) and (words[-1] in _ID_WORDS or words[0] == "id"))


def may_name_row_numbers(name: str) -> bool:
    """What pandas, R and SAS call the row numbers that they save with a table."""
    return name in ("index", "X", "row", "Obs")


def names_individuals(name: str) -> bool:
    """Whether the column says whose row it is, as `patient` and `PolicyNum` do."""
    words = _words(name)
    rest = [word for word in words if word not in _ID_WORDS]
    is_count = len(words) > 1 and words[0] in _ID_WORDS - {"id"}  # as in num_student
    return words == ["id"] or (len(rest) == 1 and rest[0] in _INDIVIDUALS and not is_count)


def names_an_exposure(name: str) -> bool:
    return bool(_EXPOSURE.fullmatch(" ".join(_words(name))))


def names_a_length_of_time(name: str) -> bool:
    return name.strip().lower() in _LENGTHS_OF_TIME
