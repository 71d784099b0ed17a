"""The stages. Their tasks need only NumPy and pyarrow."""
