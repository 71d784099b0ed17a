"""What wordgauss stores, and how."""
