"""The builder, and the searches around a convex solve. Private: import from `declarative_learn`."""
