"""The offline trainer: corpora to model files, and measurements of them. Internal."""
