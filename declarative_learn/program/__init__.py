"""The builder: state, solve, check, explain, print, export. Private: import from `declarative_learn`."""
