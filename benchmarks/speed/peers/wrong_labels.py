"""cleanlab's ranking of a file's rows, the likeliest wrong label first, by logistic regression."""

import json
import sys
from pathlib import Path

import numpy as np
from cleanlab.rank import get_label_quality_scores
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

rows = [json.loads(line) for line in Path(sys.argv[1]).read_text().splitlines()]
labels = np.unique([row["label"] for row in rows], return_inverse=True)[1]
vectorizer = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True)
features = vectorizer.fit_transform(row["text"] for row in rows)
probabilities = cross_val_predict(LogisticRegression(C=10), features, labels, cv=5, method="predict_proba")
print(json.dumps(get_label_quality_scores(labels, probabilities).argsort().tolist()))
