"""From a file's bytes to words."""
