"""From a statement to the matrices and row terms that solvers and the check work on."""
