"""The textbook formulations as scikit-learn classifiers. Private: import from `declarative_learn`."""
