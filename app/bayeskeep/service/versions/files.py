"""The data files of a request or a command, and the work of a job that has some."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from bayeskeep.datasets import ReadOptions, Source, open_mail, open_source
from bayeskeep.datasets.files import File
from bayeskeep.service.examples import adding
from bayeskeep.service.jobs.lease import Job
from bayeskeep.service.versions import training
from bayeskeep.training.recipe import Recipe

if TYPE_CHECKING:
    from bayeskeep.service.service import Service


class DataFiles(NamedTuple):
    paths: Sequence[Path | File]
    ham: Sequence[Path] = ()  # mailboxes, in place of `paths`
    spam: Sequence[Path] = ()

    def open(self, options: ReadOptions) -> Source:
        return open_mail(self.ham, self.spam) if self.ham or self.spam else open_source(self.paths, options)

    def add(
        self, service: "Service", job: Job, name: str, options: ReadOptions, **how: Any
    ) -> dict[str, Any]:
        return adding.add(service, job, name, self.open(options), **how)

    def retrain(
        self,
        service: "Service",
        job: Job,
        name: str,
        options: ReadOptions,
        recipe: Recipe,
        how: training.Publishing,
    ) -> dict[str, Any]:
        return training.retrain(service, job, name, job.compute(lambda: self.open(options)), recipe, how)
