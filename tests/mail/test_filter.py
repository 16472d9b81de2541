import tarfile

from bayeskeep.model.model import Model
from bayeskeep.model.verdicts import Thresholds, thresholds_for
from bayeskeep.spec import resolve
from tests.datasets import dataset


def test_good_mail_is_seldom_flagged_when_far_more_spam_was_taught():
    mail = {"ham": [], "spam": []}
    with tarfile.open(dataset("spamassassin/train.tar.gz")) as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            mail[member.name.split("/")[1]].append(archive.extractfile(member).read())
    model = Model(resolve("mail"))
    model.learn(mail["spam"][:1100] + mail["ham"][:50], ["spam"] * 1100 + ["ham"] * 50)

    def flagged(messages):
        verdicts = model.score(messages).judged(thresholds_for(model.spec, Thresholds())).verdicts
        return verdicts.count("spam") / len(verdicts)

    assert flagged(mail["ham"][50:1050]) <= 0.005
    assert flagged(mail["spam"][1100:]) >= 0.75
