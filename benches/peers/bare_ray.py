"""Starts Ray and five actors, hears from each, and shuts down. It has no dashboard."""

import ray


@ray.remote(num_cpus=0)
class Actor:
    def answer(self) -> None:
        pass


if __name__ == "__main__":
    ray.init(address="local", include_dashboard=False, logging_level="error")
    actors = [Actor.remote() for _ in range(5)]
    ray.get([actor.answer.remote() for actor in actors])
    ray.shutdown()
