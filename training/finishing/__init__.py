"""From a dataset and its trained table to a model. docs/models.md has the methods."""
