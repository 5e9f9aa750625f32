"""A set of devices is an integer: bit n stands for the nth device. Set operations then take nanoseconds."""

from collections.abc import Iterable, Iterator

Mask = int


def mask_of(indexes: Iterable[int]) -> Mask:
    mask = 0
    for index in indexes:
        mask |= 1 << index
    return mask


def union(masks: Iterable[Mask]) -> Mask:
    result = 0
    for mask in masks:
        result |= mask
    return result


def first(mask: Mask) -> int:
    return (mask & -mask).bit_length() - 1


def members(mask: Mask) -> Iterator[int]:
    while mask:
        yield first(mask)
        mask &= mask - 1
