"""How the regions of a record lie and meet, and what the solution is on each."""
