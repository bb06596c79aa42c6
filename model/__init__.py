"""What a page says and how it scores. Only `model.estimators` is public."""
