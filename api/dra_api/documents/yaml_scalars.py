"""What an unquoted YAML scalar means to kubectl.

That is neither YAML 1.1 nor 1.2: `y`, `no` and `off` are booleans and `010` is 8, but `1e3` is a number,
and `12:30` and dates stay text.
"""

import re
from functools import lru_cache

Scalar = str | int | float | bool | None

_WORDS: dict[str, Scalar] = {
    spelling: meaning
    for meaning, words in ((True, "y yes on true"), (False, "n no off false"), (None, "~ null"))
    for word in words.split()
    for spelling in (word, word.title(), word.upper())
}
_WORDS[""] = None
_INTEGER = re.compile(r"[-+]?(0[xX][0-9a-fA-F]+|0[bB][01]+|0[oO]?[0-7]+|0|[1-9][0-9]{0,19})")
_OLD_OCTAL = re.compile(r"[-+]?0[0-7]+")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_NOT_FINITE = re.compile(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)")


@lru_cache(maxsize=4096)
def resolve(text: str) -> Scalar:
    """Raises ValueError for a number that JSON cannot hold."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "+-.0123456789":
        return text
    if _NOT_FINITE.fullmatch(text):
        raise ValueError(f"{text} is not a number that Kubernetes can store; quote it")
    digits = text.replace("_", "")
    if _INTEGER.fullmatch(digits):
        whole = int(digits, 8 if _OLD_OCTAL.fullmatch(digits) else 0)
        return whole if abs(whole) < 2**64 else text
    if _FLOAT.fullmatch(digits) and abs(number := float(digits)) != float("inf"):
        # On its way to the server as JSON, 2.0 becomes 2.
        return int(number) if number.is_integer() and abs(number) < 2**63 else number
    return text
