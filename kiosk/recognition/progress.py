"""How long jobs go through their items: in batches, and with a way to show progress or to stop."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, TypeVar

Item = TypeVar("Item")
# Wraps an iterator of known length, to show progress or to stop the job by raising.
Progress = Callable[[Iterator[Any], int], Iterator[Any]]


def no_progress(items: Iterator[Item], total: int) -> Iterator[Item]:
    """Return the items as they are: the `Progress` that shows nothing."""
    return items


def batched(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    """Yield lists of up to `size` items. Python has `itertools.batched` only from 3.12 on."""
    iterator = iter(items)
    while batch := list(islice(iterator, size)):
        yield batch
