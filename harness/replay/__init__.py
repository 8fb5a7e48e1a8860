"""Case files, the corpus, and their pytest items."""
