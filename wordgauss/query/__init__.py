"""A loaded model, and the questions that it answers."""
