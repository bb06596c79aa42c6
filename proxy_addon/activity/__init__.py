"""What workers note of those who browse: which devices there are, and how much time each person has used."""
