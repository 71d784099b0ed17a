"""wordgauss inside other frameworks. Each module needs its own framework."""
