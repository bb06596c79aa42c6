"""The experiments of the FlexRank thesis."""
