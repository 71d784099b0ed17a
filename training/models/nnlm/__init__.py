"""The neural language model."""
