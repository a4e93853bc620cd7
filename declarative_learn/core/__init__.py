"""Data, losses and the forms that a program takes. Private: import from `declarative_learn`."""
