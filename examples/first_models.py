"""Four small models over HTTP. Start a server, then: python examples/first_models.py [URL]"""

import sys
from typing import Any

import httpx
import numpy as np
from sklearn.datasets import load_iris

server = httpx.Client(base_url=sys.argv[1] if len(sys.argv) > 1 else "http://127.0.0.1:8000")


def post(route: str, **body: Any) -> Any:
    return server.post(route, json=body).raise_for_status().json()


def create(name: str, kind: str) -> None:
    server.delete(f"/models/{name}")  # so that the script can run again
    post("/models", name=name, input="numbers", kind=kind)


iris = load_iris()
create("example-iris", "gaussian")
post("/partial_fit", model="example-iris", inputs=iris.data.tolist(), labels=iris.target.tolist())
predicted = post("/predict", model="example-iris", inputs=iris.data.tolist())["predictions"]
print(f"gaussian: {(iris.target == predicted).sum()} of 150 irises right")

counts = np.random.RandomState(1).randint(5, size=(6, 100)).tolist()
for kind in ("multinomial", "bernoulli"):
    create(f"example-{kind}", kind)
    post("/partial_fit", model=f"example-{kind}", inputs=counts, labels=[1, 2, 3, 4, 5, 6])
    print(
        f"{kind}: the third row is",
        post("/predict", model=f"example-{kind}", inputs=counts[2])["predictions"],
    )

create("example-online", "multinomial")
post("/partial_fit", model="example-online", inputs=[1, 1], labels="aa", classes=["aa", "bb"])
post("/partial_fit", model="example-online", inputs=[6, 1], labels="bb")
print("after two lessons, [9, 1] is", post("/predict", model="example-online", inputs=[9, 1])["predictions"])
server.close()
