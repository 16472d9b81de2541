import pytest

from bayeskeep.encoders import loading
from bayeskeep.encoders.fetching import fetch
from bayeskeep.spec import Encoder, resolve
from bayeskeep.store import encoders
from tests.datasets import missing

ENCODER = "Xenova/all-MiniLM-L6-v2"
# Model-written and model-labelled. No question shares a telling word with the examples of its class.
EXAMPLES = {
    "food": ["a bowl of soup", "fresh bread with butter", "rice and beans", "grilled salmon", "apple pie"],
    "travel": ["book a flight", "a train to Rome", "hotel by the sea", "rent a car abroad", "lost luggage"],
    "weather": ["heavy rain today", "cold and windy", "sunny all week", "snow tomorrow", "thick fog"],
}
TEXTS = [text for texts in EXAMPLES.values() for text in texts]
LABELS = [label for label, texts in EXAMPLES.items() for _ in texts]
QUESTIONS = {"spaghetti dinner": "food", "airport passport": "travel", "thunderstorm forecast": "weather"}


@pytest.fixture(scope="session")
def downloaded():
    """The bundle, and the encoder that names it."""
    try:
        bundle, dimensions = fetch(ENCODER)
    except ValueError as error:
        if "the hub did not give it" not in str(error):
            raise
        missing(str(error))
    _running = loading.started(bundle)  # models with no store find it while it is kept here
    yield bundle, Encoder(name=ENCODER, checksum=bundle.checksum, dimensions=dimensions)


@pytest.fixture(scope="session")
def spec(downloaded):
    return resolve("text").with_encoder(downloaded[1])


def add_to(service, downloaded):
    with service.store.write(encoders.OWNER) as tx:
        encoders.put(tx, downloaded[1], downloaded[0])
