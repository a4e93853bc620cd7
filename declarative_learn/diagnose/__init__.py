"""Why a program has no answer: conflicts, relaxations, separation, and their explanations."""
