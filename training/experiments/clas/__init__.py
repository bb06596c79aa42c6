"""The experiments of the AM-CHIP-CLAS paper."""
