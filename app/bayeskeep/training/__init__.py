"""From files to models: readers, tuning, evaluation and sharding."""
