"""Training runs to compare, and a way to have a worker die in the middle of one."""

import os
import signal
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from bayeskeep.datasets import ReadOptions, open_source
from bayeskeep.training.recipe import Recipe
from bayeskeep.training.trainer import train


def trained(path, reading=None, **recipe):
    """The spec with the counts, and the notes."""
    with train(open_source([path], ReadOptions(**reading or {})), Recipe(**recipe)) as done:
        return (done.model.spec, done.model.counts.tally().as_dict()), done.notes


@dataclass
class Fatal:
    """Examples that kill the first other process to read 30 of them, which leaves its id in `marker`."""

    source: object
    marker: Path
    spared: int

    @property
    def size(self):
        return self.source.size

    def shards(self, n):
        return [Fatal(shard, self.marker, self.spared) for shard in self.source.shards(n)]

    def examples(self, progress=None):
        for number, example in enumerate(self.source.examples(progress)):
            if number == 30 and os.getpid() != self.spared:
                with suppress(FileExistsError):
                    with self.marker.open("x") as marker:
                        marker.write(str(os.getpid()))
                    os.kill(os.getpid(), signal.SIGKILL)
            yield example
