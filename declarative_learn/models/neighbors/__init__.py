"""Classifiers that look at the rows nearest to a query."""
