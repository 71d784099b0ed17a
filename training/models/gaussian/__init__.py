"""word2gauss, word2gm and elliptical: distributions trained by a ranking loss."""
