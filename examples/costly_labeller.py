"""Stand in front of a costly labeller: act when the model is sure, and otherwise ask and teach.

Start a server with `bayeskeep serve`, then run `python examples/costly_labeller.py [URL]`.
The tickets are made up here, and a look-up stands in for a language model or a person.
"""

import random
import sys
import uuid

from bayeskeep import Client

TOPICS = {
    "billing": "invoice, refund, charge, receipt, payment, discount, subscription, card",
    "access": "password, login, code, account, session, lockout, reset link, card",
    "delivery": "parcel, courier, tracking number, address, shipment, box, receipt, code",
    "bug": "crash, error, blank page, freeze, update, export, login, tracking number",
}
FORMS = ["Can you help with the {} and the {}?", "Problem with my {}, and the {}", "About the {}: see the {}"]
CENTS_A_CALL = 0.4

chance = random.Random(0)
tickets = []
for topic in chance.choices([*TOPICS], k=3000):
    things = chance.choices(TOPICS[topic].split(", "), k=2)
    tickets.append((chance.choice(FORMS).format(*things), topic))


def costly_label(ticket: tuple[str, str]) -> str:
    return ticket[1]


with Client(sys.argv[1] if len(sys.argv) > 1 else "http://127.0.0.1:8000") as client:
    name = f"triage-{uuid.uuid4().hex[:8]}"
    client.create(name, "text")
    calls = right = 0
    for start in range(0, len(tickets), 25):
        batch = tickets[start : start + 25]
        said = client.predict(name, [text for text, _ in batch], target_accuracy=0.95)
        doubtful = [ticket for ticket, sure in zip(batch, said["sure"], strict=True) if not sure]
        if doubtful:
            client.partial_fit(name, [text for text, _ in doubtful], [*map(costly_label, doubtful)])
        calls += len(doubtful)
        answers = zip(batch, said["predictions"], said["sure"], strict=True)
        right += sum(sure and answer == topic for (_, topic), answer, sure in answers)
    client.delete(name)

alone = len(tickets) - calls
print(
    f"The model answered {alone:,} of {len(tickets):,} tickets by itself, and {right / alone:.1%} were right."
)
print(f"The labeller was called {calls:,} times, which saved ${alone * CENTS_A_CALL / 100:.2f}.")
