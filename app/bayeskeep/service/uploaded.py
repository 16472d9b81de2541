"""The work of a job that has an uploaded file."""

from typing import Any, NamedTuple

from bayeskeep.datasets import ReadOptions, open_source
from bayeskeep.datasets.files import File
from bayeskeep.service import adding, training
from bayeskeep.service.service import Service
from bayeskeep.training.recipe import Meter, Recipe


class Upload(NamedTuple):
    name: str
    file: File
    options: ReadOptions

    def add(self, service: Service, meter: Meter, only_new: bool) -> dict[str, Any]:
        return adding.add(service, self.name, open_source([self.file], self.options), meter, only_new)

    def retrain(
        self, service: Service, meter: Meter, recipe: Recipe, how: training.Publishing
    ) -> dict[str, Any]:
        return training.retrain(
            service, self.name, open_source([self.file], self.options), recipe, how, meter
        )
