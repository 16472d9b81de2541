"""Strings and bags of features as flat arrays, and the means to compile code over them."""
