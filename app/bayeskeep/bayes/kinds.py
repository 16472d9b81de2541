"""The kinds by name."""

from bayeskeep.bayes.aode import Aode
from bayeskeep.bayes.bernoulli import Bernoulli
from bayeskeep.bayes.complement import Complement
from bayeskeep.bayes.filter import Filter
from bayeskeep.bayes.gaussian import Gaussian
from bayeskeep.bayes.kind import Kind
from bayeskeep.bayes.mixed import Mixed
from bayeskeep.bayes.multinomial import Multinomial
from bayeskeep.bayes.weighted import Weighted

KINDS: dict[str, type[Kind]] = {
    "multinomial": Multinomial,
    "complement": Complement,
    "bernoulli": Bernoulli,
    "gaussian": Gaussian,
    "categorical": Multinomial,  # over counts that are kept column by column
    "mixed": Mixed,
    "aode": Aode,
    "weighted": Weighted,
    "filter": Filter,
}
