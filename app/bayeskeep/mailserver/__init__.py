"""What mail systems speak to: the spamd protocol, and the filter behind it and behind rspamd's routes."""
