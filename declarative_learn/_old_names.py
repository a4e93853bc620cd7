"""A pickle names the module of each class. These are the places where earlier releases had them."""

from .solvers import optional, through_cvxpy

vars(through_cvxpy)["Cvxpy"] = optional.Cvxpy
