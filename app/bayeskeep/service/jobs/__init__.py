"""Work in the background, with a status to follow."""
