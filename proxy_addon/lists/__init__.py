"""Lists of sites: reading their formats, compiling them into shared tries, and keeping them up to date."""
