"""FlexRank beside AM-CHIP-CLAS and the usual baselines, on one corpus and the same site-grouped folds."""
