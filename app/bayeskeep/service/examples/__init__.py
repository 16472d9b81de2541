"""The examples that a model keeps: listing, searching, adding and erasing them."""
