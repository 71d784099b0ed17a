"""Prepare a Ray dataset where it lies, with no Java."""
