"""Seeded awkward tables, and a judge of the library's statuses that shares no code with it. Run `python -m fuzz`."""
