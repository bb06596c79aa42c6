"""The filtering proxy. Internal, except that `addon.py` loads in mitmdump."""
