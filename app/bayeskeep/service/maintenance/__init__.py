"""What keeps a store short, clean and sound."""
