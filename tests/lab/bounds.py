"""Holding rows to what their accuracy and their bounds promise."""
from harness import accuracies, posted, received


def total(ops):
    """(WRs, bytes) over all kinds."""
    return tuple(sum(tally[part] for tally in ops.values()) for part in (0, 1))


def figures(rows, prefix):
    return received(rows) if prefix else total(posted(rows))


def ranges(row, prefix):
    """[low, high] of the WRs and of the bytes. Only an estimate has bounds."""
    bounds = row[prefix + "bounds"]
    assert (bounds is not None) == (row[prefix + "accuracy"] == "estimated"), row
    if bounds:
        return bounds["wrs"], bounds["bytes"]
    return [[figure, figure] for figure in figures([row], prefix)]


def assert_bounded(rows, ends, prefix=""):
    """The rows are all the intervals of those ends. `prefix` is "recv_" for their receives."""
    is_whole = accuracies(rows, prefix + "accuracy") <= {"exact", "estimated"}
    for part, truth in enumerate(figures(ends, prefix)):
        low, high = (sum(ranges(row, prefix)[part][end] for row in rows) for end in (0, 1))
        assert low <= truth, (low, truth, rows)
        assert truth <= high or not is_whole, (truth, high, rows)
