"""Learners that choose from a finite class: rules, trees, and one class among several."""
