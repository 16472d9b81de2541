"""Teaching and unlearning: each change is on disk before it is in memory."""
