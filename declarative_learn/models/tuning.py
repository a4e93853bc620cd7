"""The parameters of ready-made constraints, as parameters of their estimator."""


class TunableConstraints:
    pass
