"""Creating, describing, adjusting and deleting models and their tenants."""
