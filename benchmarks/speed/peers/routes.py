"""Plain FastAPI routes: one over a scikit-learn pipeline, and one that parses the body and does nothing."""

import os

from fastapi import FastAPI
from pydantic import BaseModel

QUIET = {"tracing": False, "metrics": False, "logs": False}  # as in Bayeskeep


class Question(BaseModel):
    model: str
    inputs: list[str]


class Answer(BaseModel):
    predictions: list[str]


def nothing() -> FastAPI:
    app = FastAPI(telemetry=QUIET)

    @app.post("/predict")
    async def predict(question: Question) -> Answer:
        return Answer(predictions=[])

    return app


def pipeline() -> FastAPI:
    import joblib

    app, model = FastAPI(telemetry=QUIET), joblib.load(os.environ["PIPELINE"])

    @app.post("/predict")
    async def predict(question: Question) -> Answer:  # faster than handing it to a thread
        return Answer(predictions=model.predict(question.inputs).tolist())

    return app
