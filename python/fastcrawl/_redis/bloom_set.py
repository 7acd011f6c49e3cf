"""--redis-set bloom: a visited set in RedisBloom's filters.

A filter cannot say whose a key is. So the script that adds a key also puts it in the job's own set of pending
keys, where it stays until the page's record is committed. A job that is killed in between finds it there.

The keys are divided among small filters, since some servers rewrite a whole filter for each command. Each key
goes into several layers of filters with an error rate of 1% or more, and counts as visited only if all have
it. That takes no more bits than one filter with the product of those rates, and a server with blocked filters
is accurate only at such rates.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple, Self

import redis

DEFAULT_CAPACITY = 10_000_000
FILTER_BYTES = 16_384
"""A power of two, to which some servers round a filter's size up."""
MIN_LAYER_ERROR_RATE = 0.01
SPARE_BITS = 1.13
"""A blocked filter needs about so many times the formula's bits for such a rate."""
EXPECTED_FILL = 0.97
"""The filters fill unevenly, and one that overflows triples in size."""
KEYS_PER_CALL = 2000
"""Lua can pass about 8,000 arguments to a command."""
_PREFIX = "{fastcrawl}:1"

# KEYS: the pending set, then the layers' filters for each group.
# ARGV: the number of layers, a filter's capacity and error rate, then for each group its size and its keys.
_CLAIM = """
local layers, own, at = tonumber(ARGV[1]), {}, 4
local function items_for(layer, keys)
    local items = {}
    for index, key in ipairs(keys) do items[index] = layer .. key end
    return unpack(items)
end
for first = 1, #KEYS - 1, layers do
    local keys = {unpack(ARGV, at + 1, at + tonumber(ARGV[at]))}
    at = at + #keys + 1
    local is_own = redis.call('SMISMEMBER', KEYS[1], unpack(keys))
    for layer = 1, layers do
        for index, exists in ipairs(redis.call('BF.MEXISTS', KEYS[first + layer], items_for(layer, keys))) do
            if exists == 0 then is_own[index] = 1 end
        end
    end
    local claimed = {}
    for index, key in ipairs(keys) do
        if is_own[index] == 1 then table.insert(claimed, key); table.insert(own, key) end
    end
    if #claimed > 0 then
        -- The keys become pending first, in case the server fails before the script ends.
        redis.call('SADD', KEYS[1], unpack(claimed))
        for layer = 1, layers do
            redis.call(
                'BF.INSERT', KEYS[first + layer], 'CAPACITY', ARGV[2], 'ERROR', ARGV[3],
                'ITEMS', items_for(layer, claimed))
        end
    end
end
return own
"""


class Layout(NamedTuple):
    """The first job stores it in Redis, and all later jobs follow it."""

    layers: int
    filters_per_layer: int
    filter_capacity: int
    filter_error_rate: float

    @classmethod
    def for_size(cls, capacity: int | None, error_rate: float) -> Self:
        layers = math.ceil(round(math.log(error_rate, MIN_LAYER_ERROR_RATE), 6)) or 1
        layer_error_rate = error_rate ** (1 / layers)
        bits_per_key = SPARE_BITS * -math.log(layer_error_rate) / math.log(2) ** 2
        filter_capacity = int(8 * FILTER_BYTES / bits_per_key)
        filters = math.ceil((capacity or DEFAULT_CAPACITY) / (EXPECTED_FILL * filter_capacity))
        return cls(layers, filters, filter_capacity, layer_error_rate)

    def names(self, number: int) -> list[str]:
        """The filter with this number in each layer."""
        return [f"{_PREFIX}:bloom:{number}:{layer}" for layer in range(self.layers)]

    def filter_of(self, key: bytes) -> int:
        return int.from_bytes(key[:8]) % self.filters_per_layer


class BloomSet:
    def __init__(self, job_id: bytes, layout: Layout) -> None:
        self._pending = PendingKeys(job_id)
        self._layout = layout

    def claim(self, client: redis.Redis, keys: list[bytes]) -> set[bytes]:
        """Gives the keys that are new, or are pending for this job."""
        layout = self._layout
        pipeline = client.pipeline(transaction=False)
        for start in range(0, len(keys), KEYS_PER_CALL):
            groups: defaultdict[int, list[bytes]] = defaultdict(list)
            for key in keys[start : start + KEYS_PER_CALL]:
                groups[layout.filter_of(key)].append(key)
            names = [self._pending.name]
            arguments: list[bytes | int | str] = [layout.layers, layout.filter_capacity]
            arguments.append(f"{layout.filter_error_rate:f}")
            for number, group in groups.items():
                names += layout.names(number)
                arguments += [len(group), *group]
            pipeline.eval(_CLAIM, len(names), *names, *arguments)
        return {key for own in pipeline.execute() for key in own}


class PendingKeys:
    """The keys that one job has claimed, and for which it may have no record yet."""

    def __init__(self, job_id: bytes) -> None:
        self.name = f"{_PREFIX}:pending:{job_id.hex()}"

    def all(self, client: redis.Redis) -> Iterator[bytes]:
        return client.sscan_iter(self.name, count=KEYS_PER_CALL)

    def release(self, client: redis.Redis, keys: list[bytes]) -> None:
        if keys:
            client.srem(self.name, *keys)


def has_bloom_commands(client: redis.Redis) -> bool:
    try:
        client.execute_command("BF.EXISTS", f"{_PREFIX}:bloom:0:0", "")  # type: ignore[no-untyped-call]
    except redis.ResponseError as error:
        if "unknown command" not in str(error).lower():
            raise
        return False
    return True
