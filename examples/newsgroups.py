"""The classic experiment: word counts and multinomial Naive Bayes on 20 Newsgroups, a quarter held out.

    python examples/newsgroups.py                        downloads the posts through scikit-learn
    python examples/newsgroups.py ALL                    splits a file, or a folder for each group
    python examples/newsgroups.py TRAIN TEST             takes a split that is already made

Ken Lang collected the posts.
"""

import sys
from pathlib import Path

from sklearn.datasets import fetch_20newsgroups
from sklearn.metrics import classification_report
from sklearn.model_selection import train_test_split

from bayeskeep import NaiveBayes
from bayeskeep.datasets import ReadOptions, open_source


def read(path: Path) -> tuple[list[str], list[str]]:
    options = ReadOptions(input="text", encoding="latin-1" if path.is_dir() else None)
    examples = list(open_source([path], options).examples())
    return [example.input for example in examples], [example.label for example in examples]


def download() -> tuple[list[str], list[str]]:
    news = fetch_20newsgroups(subset="all")
    return news.data, [news.target_names[target] for target in news.target]


paths = [Path(argument) for argument in sys.argv[1:]]
if len(paths) == 2:
    (texts, labels), (test_texts, test_labels) = map(read, paths)
else:
    everything = read(paths[0]) if paths else download()
    texts, test_texts, labels, test_labels = train_test_split(*everything, test_size=0.25, random_state=33)

model = NaiveBayes(kind="multinomial", vectorizer="classic").fit(texts, labels)
print(classification_report(test_labels, model.predict(test_texts), digits=5))
