"""From records to training examples: tokenizing, deduplication, splits by site, augmentation and weights."""
