"""What shards add to a job outside the ring: their checks, their problems and their explanations."""

from collections.abc import Iterator
from typing import ClassVar

from fastcrawl import _core
from fastcrawl._catalog.gaps import Gap
from fastcrawl._jobs.features import Feature, Found, JobView
from fastcrawl._jobs.run_report import RunReport
from fastcrawl._model.reasons import ProblemKind, SkipReason
from fastcrawl._settings import Settings
from fastcrawl._settings.sources import GivenOptions
from fastcrawl._shards.shard import Shard, ShardRouter
from fastcrawl.errors import UsageError


class ShardFeature(Feature):
    problem_words: ClassVar = {
        ProblemKind.NOT_FORWARDED: ("link", "for other shards, which have not confirmed them"),
        ProblemKind.MISSING_SHARDS: ("shard", "not among the folders"),
    }
    skip_reasons: ClassVar = {
        SkipReason.OTHER_SHARD: "its domain is another shard's, and without --redis no link is forwarded"
    }

    def check_options(self, settings: Settings, given: GivenOptions) -> None:
        if settings.shard and settings.check_links:
            raise UsageError("--check-links needs the links and their targets in one job; leave out --shard.")

    def link_router(self, settings: Settings) -> ShardRouter | None:
        return ShardRouter(settings) if settings.shard else None

    def role(self, settings: Settings) -> str | None:
        return settings.shard and f"shard {settings.shard}"

    def problems(self, job: JobView, report: RunReport) -> Iterator[Found]:
        if report.stop_reason and (waiting := job.catalog.forwarding.waiting_urls()):
            remedy = f"run all shards again, this one with: {job.go_on()}"
            yield Found(ProblemKind.NOT_FORWARDED, Gap(sum(waiting.values()), None), remedy)

    def warnings(self, job: JobView) -> Iterator[str]:
        count = job.catalog.skipped.counts().get(SkipReason.OTHER_SHARD)
        if count and job.settings.follow and not job.settings.redis:
            yield f"{count:,} seeds and links are other shards'; with --redis, links are forwarded to them."

    def explain_absence(self, settings: Settings, url: str) -> tuple[str, str] | None:
        own = Shard.of(settings)
        if (owner := _core.shard_of(url, own.total)) != own.number:
            return "not this shard's", f"its domain belongs to shard {owner}/{own.total}"
        return None
