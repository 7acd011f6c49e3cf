"""What --purpose adds to a job outside the ring: its problems and its explanations."""

from collections.abc import Iterator
from typing import ClassVar

from fastcrawl._jobs.features import Feature, Found, JobView
from fastcrawl._jobs.run_report import RunReport
from fastcrawl._model.reasons import ProblemKind, SkipReason


class PurposeFeature(Feature):
    skip_reasons: ClassVar = {SkipReason.OPTED_OUT: "its site refuses the use that --purpose names"}

    def problems(self, job: JobView, report: RunReport) -> Iterator[Found]:
        seeds = job.catalog.gaps.skipped_seeds(SkipReason.OPTED_OUT)
        if seeds.example:
            remedy = (
                f"the site refuses its use for {job.settings.purpose}, which only its owner can change; "
                f"to see the line that says so: {job.commands.on_job('explain', seeds.example)}"
            )
            yield Found(ProblemKind.SEED_SKIPPED, seeds, remedy)
