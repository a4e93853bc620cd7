"""What turns a formulation into a scikit-learn estimator."""
