"""The solvers that users can name, each given the whole program as matrices."""
