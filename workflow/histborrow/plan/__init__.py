"""The analysis plan: its keys, how it is read, and what makes it valid."""
