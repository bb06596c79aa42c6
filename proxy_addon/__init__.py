"""The filtering proxy. Internal, except that `addon.py` loads in mitmdump. docs/architecture.md has its layers."""
