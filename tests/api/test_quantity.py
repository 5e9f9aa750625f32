from fractions import Fraction

import pytest
from hypothesis import given, settings, strategies

from dra_api.errors import InputError
from dra_api.quantity import format_quantity, parse_quantity


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1Ki", 1024),
        ("1.5G", 1_500_000_000),
        ("250m", Fraction(1, 4)),
        ("1e3", 1000),
        ("1E", 10**18),
        (8, 8),
        ("0.1n", Fraction(1, 10**9)),
    ],
)
def test_values(text, value):
    assert parse_quantity(text) == value


@pytest.mark.parametrize("text", ["", "Gi", "1GB", "1 Gi", "1K"])
def test_not_a_quantity(text):
    with pytest.raises(InputError, match="not a quantity"):
        parse_quantity(text)


@settings(derandomize=True, database=None, deadline=None)
@given(strategies.integers(-(10**24), 10**24))
def test_formatting_loses_nothing(nanos):
    assert parse_quantity(format_quantity(Fraction(nanos, 10**9))) == Fraction(nanos, 10**9)
