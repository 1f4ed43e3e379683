"""From the user's files to one summary for each study and arm."""
