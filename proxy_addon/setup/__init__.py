"""Setting an install up and checking it: presets, firewall rules and the doctor."""
