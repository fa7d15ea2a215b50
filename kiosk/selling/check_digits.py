"""GS1's check digits."""

# The weighting tables for the value check digit.
_TWO_MINUS = (0, 2, 4, 6, 8, 9, 1, 3, 5, 7)
_THREE = (0, 3, 6, 9, 2, 5, 8, 1, 4, 7)
_FIVE_PLUS = (0, 5, 1, 6, 2, 7, 3, 8, 4, 9)
_FIVE_MINUS = (0, 5, 9, 4, 8, 3, 7, 2, 6, 1)


def check_digit(digits: str, weights: tuple[int, int] = (3, 1)) -> str:
    """`weights` alternate from the right."""
    return str(-sum(int(digit) * weights[place % 2] for place, digit in enumerate(reversed(digits))) % 10)


def value_check_digit(value: str) -> str:
    def weigh(*tables: tuple[int, ...]) -> int:
        return sum(table[int(digit)] for table, digit in zip(tables, value, strict=True))

    if len(value) == 4:
        return str(3 * weigh(_TWO_MINUS, _TWO_MINUS, _THREE, _FIVE_MINUS) % 10)
    return str(_FIVE_MINUS.index(-weigh(_FIVE_PLUS, _TWO_MINUS, _FIVE_MINUS, _FIVE_PLUS, _TWO_MINUS) % 10))


def ends_in_check_digit(number: str) -> bool:
    return number[-1] == check_digit(number[:-1])
