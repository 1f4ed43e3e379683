"""What was fixed when, and who saw what: freezes, amendments, locks, looks and archived runs."""
