"""Proofs, from the user's own X and the statement. Nothing here imports a solver, and no solver imports this."""
