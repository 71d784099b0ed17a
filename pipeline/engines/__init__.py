"""Where the stages' tasks run."""
