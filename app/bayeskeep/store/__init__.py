"""What is kept on disk, in SQLite or PostgreSQL through the same SQL."""
