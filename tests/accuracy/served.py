"""A model in a service of this process, used as its callers use it. For tests and benchmarks."""

import json
from functools import partial

import numpy as np

from bayeskeep import tags
from bayeskeep.datasets import ReadOptions, open_source
from bayeskeep.model.labels import taught_as
from bayeskeep.service.lessons.requests import Lesson
from bayeskeep.service.predicting.prediction import predict
from bayeskeep.service.versions import rebuilding, training
from bayeskeep.spec import resolve
from bayeskeep.training.recipe import Recipe

STEP = 50  # inputs that are answered before the doubtful ones among them are taught


def rows_in(path):
    """Pairs of an input and its label."""
    return [(each.input, tags.shown(each.label)) for each in open_source([path], ReadOptions()).examples()]


def _cells(input):
    if isinstance(input, list):
        return {f"n{place}": number for place, number in enumerate(input)}
    return input if isinstance(input, dict) else {"text": input}


class Served:
    def __init__(self, service, name="m", tenant=None):
        self.service, self.name, self.tenant = service, name, tenant

    @property
    def model(self):
        return self.service.live(self.name, self.tenant).model

    def describe(self):
        return self.service.describe(self.name, self.tenant)

    def create(self, input="text", multilabel=False, encoder=None, kind=None):
        spec = resolve(input, kind, multilabel=multilabel).with_encoder(encoder)
        self.service.models.create(self.name, spec, named=Recipe(kind).named)
        return self

    def train(self, path, rows=None, input=None, **recipe):
        """On a file, which is first written if `rows` are given."""
        if rows is not None:
            path.write_text("".join(json.dumps({**_cells(each), "label": x}) + "\n" for each, x in rows))
        input = "numbers" if rows and isinstance(rows[0][0], list) else input
        how = {"source": open_source([path], ReadOptions(input=input)), "recipe": Recipe(**recipe)}
        work = partial(training.retrain, name=self.name, how=training.Publishing(), **how)
        return self.service.jobs.run(self.name, "retrain", work)

    def rebuild(self):
        return self.service.jobs.run(
            self.name, "rebuild", partial(rebuilding.rebuild, name=self.name, changes={})
        )

    def retune(self):
        """What a server does a moment after a lesson."""
        return self.service.retuner.run(self.name)

    def teach(self, rows, **options):
        inputs, labels = map(list, zip(*rows, strict=True))
        return self.service.teach(Lesson(self.name, inputs, labels, tenant=self.tenant, **options))

    def predict(self, inputs):
        return predict(self.service.target(self.name, tenant=self.tenant), list(inputs))

    def answer(self, rows, target=None):
        """Which answers are sure, and which agree with the rows' labels."""
        inputs, labels = zip(*rows, strict=True)
        said = self.predict(inputs)
        right = [
            a == b
            for a, b in zip(said.scores.predictions(), taught_as(said.scores.info.spec, labels), strict=True)
        ]
        return np.array([doubt is None for doubt in said.doubts(target)]), np.array(right)

    def follow(self, rows, target=None, retune=True):
        """The same of a stream, in which the model is taught all that it was not sure of."""
        found = []
        for start in range(0, len(rows), STEP):
            found.append(self.answer(some := rows[start : start + STEP], target))
            if lesson := [row for row, sure in zip(some, found[-1][0], strict=True) if not sure]:
                self.teach(lesson)
            if retune:
                self.retune()
        return tuple(np.concatenate(found, axis=1))
