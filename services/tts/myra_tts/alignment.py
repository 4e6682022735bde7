"""Finds the text's words among its phonemes.

espeak reads "in the" as one word and "3.5" as three, and does not say which phonemes came from where. So each word is
also read alone, and the two readings are aligned by edit distance.
"""

from collections.abc import Sequence

import numpy as np


def align(alone: Sequence[str], in_context: Sequence[str]) -> list[int]:
    """Matches all of `in_context` with the beginning of `alone`. For each phoneme of that beginning, and for its end,
    gives the place in `in_context`."""
    # Words are never twice as long alone, and this keeps a long text from costing the square of its length.
    alone = alone[: 2 * len(in_context) + 16]
    differs = np.array(in_context, str)[:, None] != np.array(alone, str)
    columns = np.arange(len(alone) + 1)
    costs = [columns]
    for row in differs:
        reached = costs[-1] + 1
        reached[1:] = np.minimum(reached[1:], costs[-1][:-1] + row)
        costs.append(np.minimum.accumulate(reached - columns) + columns)
    place, index = len(in_context), int(costs[-1].argmin())
    places = [place]
    while index:
        if place and costs[place][index] == costs[place - 1][index - 1] + differs[place - 1, index - 1]:
            place, index = place - 1, index - 1
        elif costs[place][index] == costs[place][index - 1] + 1:
            index -= 1
        else:
            place -= 1
            continue
        places.append(place)
    return places[::-1]
