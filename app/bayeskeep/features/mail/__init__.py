"""The `mail` input: raw messages into features, and what a filter needs besides."""

from bayeskeep.features.mail.forwarding import originals
from bayeskeep.features.mail.marking import identity, mark_up, message_id
from bayeskeep.features.mail.reading import Message, read
from bayeskeep.features.mail.vectorizer import vectorize

__all__ = ["Message", "identity", "mark_up", "message_id", "originals", "read", "vectorize"]
