"""Tasks on Spark."""
