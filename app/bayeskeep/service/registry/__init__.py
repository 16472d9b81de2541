"""The models that this process has in memory, how they follow the store, and how one is changed."""
