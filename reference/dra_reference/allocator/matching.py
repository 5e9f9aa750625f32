"""Bipartite matching: can everyone have as many as they need, if nothing is given twice?"""

from collections.abc import Sequence

from dra_reference.allocator.masks import Mask


def match(choices: Sequence[Mask], needs: Sequence[int]) -> list[Mask] | None:
    """What each gets, or None if that is impossible. Lower bits are given out first."""
    given = [0] * len(choices)
    free = -1

    def get_one_more(asker: int, asked: set[int]) -> bool:
        """Take a free one, or else one from someone who can get a replacement in the same way."""
        nonlocal free
        asked.add(asker)
        if available := choices[asker] & free:
            lowest = available & -available
            free &= ~lowest
            given[asker] |= lowest
            return True
        for other, has in enumerate(given):
            if (useful := has & choices[asker]) and other not in asked and get_one_more(other, asked):
                lowest = useful & -useful
                given[other] &= ~lowest
                given[asker] |= lowest
                return True
        return False

    served = all(get_one_more(asker, set()) for asker, need in enumerate(needs) for _ in range(need))
    return given if served else None
