"""Every way to teach mail learns the message inside a forward, and every way to forget finds it."""

import base64

import pytest

from bayeskeep.features.mail import identity
from tests.mail.test_forwarding import SPAM, WRAPPED

FORWARD = WRAPPED["forwarded"]
AS_JSON = [{"base64": base64.b64encode(FORWARD).decode()}]
WAYS = {
    "spamd": lambda server: server.tell(FORWARD, "spam"),
    "rspamd": lambda server: server.http.post("/learnspam", content=FORWARD).raise_for_status(),
    "HTTP": lambda server: server.post("/partial_fit", model="mail", inputs=AS_JSON, labels=["spam"]),
}


@pytest.mark.parametrize("way", WAYS)
def test_a_forward_teaches_the_message_inside(untaught, way):
    WAYS[way](untaught)
    assert untaught.get(f"/models/mail/example?id={identity(SPAM)}")["label"] == "spam"
    untaught.tell(SPAM, "spam")
    assert untaught.get("/models/mail")["examples"] == 1
    untaught.tell(FORWARD, None)
    assert untaught.get("/models/mail")["examples"] == 0
