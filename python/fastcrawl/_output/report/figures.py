"""Gathers the points of the report's chart."""

from fastcrawl._store.catalog import Catalog

CHART_STEPS = 200


def records_over_time(catalog: Catalog) -> list[tuple[float, int]]:
    """The points of the chart: Unix times, each with the number of records by then."""
    if (span := catalog.statistics.time_span()) is None:
        return []
    first, last = span
    step = max(last - first, 0.001) / CHART_STEPS
    points = [(first, 0)]
    for number, count in catalog.statistics.records_per_step(first, step):
        so_far = points[-1][1]
        points.append((first + number * step, so_far))
        points.append((first + min(number + 1, CHART_STEPS) * step, so_far + count))
    return points
