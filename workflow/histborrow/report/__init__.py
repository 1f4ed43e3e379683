"""From results.json to tables, figures and the PDF. The report formats; it never computes."""
