"""The kinds by name."""

from bayeskeep.bayes.counts import Counts
from bayeskeep.bayes.kinds.aode import Aode
from bayeskeep.bayes.kinds.bernoulli import Bernoulli
from bayeskeep.bayes.kinds.complement import Complement
from bayeskeep.bayes.kinds.filter import Filter
from bayeskeep.bayes.kinds.gaussian import Gaussian
from bayeskeep.bayes.kinds.kind import Kind
from bayeskeep.bayes.kinds.mixed import Mixed
from bayeskeep.bayes.kinds.multinomial import Multinomial
from bayeskeep.bayes.kinds.stacked import Stacked
from bayeskeep.bayes.kinds.tagger import Tagger
from bayeskeep.bayes.kinds.weighted import Weighted

KINDS: dict[str, type[Kind]] = {
    "multinomial": Multinomial,
    "complement": Complement,
    "bernoulli": Bernoulli,
    "gaussian": Gaussian,
    "categorical": Multinomial,  # over counts that are kept column by column
    "mixed": Mixed,
    "aode": Aode,
    "weighted": Weighted,
    "stacked": Stacked,
    "tagger": Tagger,
    "filter": Filter,
}


def kind_of(counts: Counts) -> Kind:
    kind = KINDS[counts.spec.kind](counts)
    if counts.vectors is None:
        return kind
    # Only their users wait for their kernel.
    from bayeskeep.bayes.kinds.meaning import WithMeaning
    from bayeskeep.bayes.kinds.tag_meaning import TagsWithMeaning

    return TagsWithMeaning(kind) if counts.spec.traits.multilabel else WithMeaning(kind)
