"""Text, mail and table rows into features. No I/O."""
