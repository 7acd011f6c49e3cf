"""When the Scheduler gives leases and wants ticks, in the simulated ring."""

import itertools
import math

from support.simulation import START, Simulation, Web


def tree(host, size, links):
    urls = [f"http://{host}/{number or ''}" for number in range(size)]
    return {url: urls[links * number + 1 : links * (number + 1) + 1] for number, url in enumerate(urls)}


def test_a_fast_host_does_not_idle_beside_a_busy_one():
    slow = tree("slow.com", 60, 0)
    simulation = Simulation(
        1,
        Web(tree("fast.com", 300, 2) | slow, ["http://fast.com/", *slow]),
        latency=lambda url: 0.1 if url in slow else 0.005,
        fetchers=1,
        rate=math.inf,
        per_domain=2,
        workers=16,
    )
    simulation.run()
    hits = [hit for hit in simulation.hits if hit.domain == "fast.com"]
    assert len(hits) == 301
    assert max(later.arrived - hit.ended for hit, later in itertools.pairwise(hits)) < 0.1


def test_a_crawl_that_waits_wants_few_ticks_and_no_checkpoints():
    simulation = Simulation(1, Web(tree("a.com", 3, 2), ["http://a.com/"]), delay=600.0)
    waits, checkpoints, tick = [], [], simulation.tick

    def watched_tick():
        scheduler, now = simulation.scheduler, simulation.now
        if scheduler.is_checkpoint_due(now):
            checkpoints.append(now - START)
        tick()
        waits.append(scheduler.next_tick_at(now) - now)

    simulation.tick = watched_tick
    simulation.run()
    assert len(simulation.records()) == 3
    assert min(waits) > 0
    assert sum(wait >= 1 for wait in waits) > 0.9 * len(waits)
    assert not [moment for moment in checkpoints if 60 < moment % 600 < 540]
