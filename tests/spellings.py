"""A seeded generator of ways to write a learning program in CVXPY, and a judge of the answer that uses only CVXPY."""

import cvxpy as cp
import numpy as np
import scipy.sparse as sp


class Draft:
    """A problem being written. `pick` chooses among ways of writing one thing."""

    def __init__(self, seed, n=120, d=4):
        self.rng = rng = np.random.default_rng(seed)
        self.n, self.d, self.constraints, self.choices = n, d, [], []
        self.X = rng.normal(size=(n, d)) * rng.choice([1.0, 5.0], d) + rng.choice([0.0, 3.0], d)
        truth = (self.X - self.X.mean(axis=0)) @ (rng.normal(size=d) / self.X.std(axis=0))
        self.y, self.t = np.where(truth + rng.logistic(size=n) > 0, 1.0, -1.0), 3 * truth + rng.standard_t(3, n) + 5
        self.counts = rng.poisson(np.exp(truth / 3)).astype(float)
        self.w, self.b = cp.Variable(d, name="w"), cp.Variable(name="b")

    def pick(self, **ways):
        self.choices.append(name := str(self.rng.choice(list(ways))))
        return ways[name]()

    def require(self, *constraints, then=None):
        self.constraints += constraints
        return then

    def at_least(self, large, small):
        return self.pick(ge=lambda: large >= small, le=lambda: small - large <= 0, twice=lambda: 2 * large >= 2 * small)

    def nonneg(self):
        def stated():
            return self.require((slack := cp.Variable(self.n)) >= 0, then=slack)

        return self.pick(stated=stated, attribute=lambda: cp.Variable(self.n, nonneg=True))

    def above(self, *pieces, slack=None):
        slack = cp.Variable(self.n) if slack is None else slack
        return self.require(*(self.at_least(slack, piece) for piece in pieces), then=slack)

    def scores(self):
        X, w, b = self.X, self.w, self.b
        return self.pick(
            plain=lambda: X @ w + b,
            flipped=lambda: b + w @ X.T,
            sparse=lambda: sp.csr_array(X) @ w + b,
            ones=lambda: np.column_stack([X, np.ones(self.n)]) @ cp.hstack([w, b]),
            halves=lambda: X[:, :2] @ w[:2] + X[:, 2:] @ w[2:] + b,
        )

    def margins(self):
        y = self.y
        return self.pick(
            multiply=lambda: cp.multiply(y, self.scores()),
            folded=lambda: (y[:, None] * self.X) @ self.w + y * self.b,
            diagonal=lambda: sp.diags_array(y) @ self.scores(),
        )

    def residuals(self):
        def variable():
            return self.require((r := cp.Variable(self.n)) == self.t - self.scores(), then=r)

        return self.pick(
            plain=lambda: self.t - self.scores(), negated=lambda: -(self.scores() - self.t), variable=variable
        )

    def parts(self, r):
        """r = over - under."""
        over, under = self.nonneg(), self.nonneg()
        return self.require(over - under == r, then=(over, under))

    def total(self, losses):
        weights, some = self.rng.integers(0, 4, self.n).astype(float), self.rng.random(self.n) < 0.7
        return self.pick(
            summed=lambda: cp.sum(losses),
            mean=lambda: cp.mean(losses) * 50,
            dot=lambda: weights @ losses,
            weighted=lambda: cp.sum(cp.multiply(weights, losses)) / 2,
            subset=lambda: cp.sum(losses[some]),
            by_group=lambda: 2 * cp.sum(losses[some]) + cp.sum(losses[~some]),
        )


def hinge(d):
    m = d.margins()

    def by_class():
        slack, scores = d.nonneg(), d.X @ d.w + d.b
        return d.require(scores[d.y > 0] >= 1 - slack[d.y > 0], scores[d.y < 0] <= slack[d.y < 0] - 1, then=slack)

    return d.pick(
        pos=lambda: cp.pos(1 - m),
        neg=lambda: cp.neg(m - 1),
        minimum=lambda: 1 - cp.minimum(m, 1),
        by_abs=lambda: (cp.abs(1 - m) + 1 - m) / 2,
        stacked=lambda: cp.max(cp.vstack([1 - m, np.zeros(d.n)]), axis=0),
        slack=lambda: d.above(1 - m, slack=d.nonneg()),
        epigraph=lambda: d.above(cp.pos(1 - m)),
        surplus=lambda: d.parts(1 - m)[0],
        by_class=by_class,
    )


def squared_hinge(d):
    m = d.margins()
    return d.pick(
        atoms=lambda: cp.square(cp.pos(1 - m)),
        free=lambda: cp.square(d.above(1 - m)),
        slack=lambda: d.above(1 - m, slack=d.nonneg()) ** 2,
        smoothed=lambda: cp.huber(cp.pos(1 - m), 0.5),
    )


def logistic(d):
    def likelihood():
        return cp.logistic(d.scores()) - cp.multiply(d.y > 0, d.scores())

    return d.pick(
        margin=lambda: cp.logistic(-d.margins()),
        likelihood=likelihood,
        log_sum_exp=lambda: cp.log_sum_exp(cp.vstack([np.zeros(d.n), -d.margins()]), axis=0),
        epigraph=lambda: d.above(cp.logistic(-d.margins()), slack=d.pick(free=lambda: None, nonneg=d.nonneg)),
    )


def quantile(d, q=0.8):
    r = d.residuals()
    return d.pick(
        maximum=lambda: cp.maximum(q * r, (q - 1) * r),
        tilted=lambda: 0.5 * cp.abs(r) + (q - 0.5) * r,
        scalene=lambda: cp.scalene(r, q, 1 - q),
        two_limits=lambda: d.above(q * r, (q - 1) * r),
        two_slacks=lambda: q * d.above(r, slack=d.nonneg()) + (1 - q) * d.above(-r, slack=d.nonneg()),
        equality=lambda: q * (both := d.parts(r))[0] + (1 - q) * both[1],
    )


def huber(d, delta=1.5):
    r = d.residuals()

    def convolution():
        small = cp.Variable(d.n)
        return cp.square(small) + 2 * delta * cp.abs(r - small)

    def three_variables():
        small = cp.Variable(d.n)
        return cp.square(small) + 2 * delta * sum(d.parts(r - small))

    def bounded():
        small, rest = d.nonneg(), d.nonneg()
        return d.require(cp.abs(r) <= small + rest, small <= delta, then=small**2 + 2 * delta * rest)

    return d.pick(
        atom=lambda: cp.huber(r, delta),
        scaled=lambda: cp.huber(r / delta) * delta**2,
        epigraph=lambda: d.above(cp.huber(r, delta)),
        convolution=convolution,
        three_variables=three_variables,
        bounded=bounded,
    )


def tube(d):
    r = d.residuals()
    return d.pick(
        atoms=lambda: cp.pos(cp.abs(r) - 0.5),
        three_pieces=lambda: cp.maximum(r - 0.5, 0, -r - 0.5),
        one_slack=lambda: d.above(r - 0.5, -r - 0.5, slack=d.nonneg()),
        two_slacks=lambda: d.above(r - 0.5, slack=d.nonneg()) + d.above(-r - 0.5, slack=d.nonneg()),
        squared=lambda: cp.square(cp.pos(cp.abs(r) - 0.5)),
        many_pieces=lambda: cp.maximum(r, -r, 2 * r - 1, -3 * r - 4, 0.1 * r - 5),
    )


def others(d):
    return d.pick(
        squared=lambda: cp.square(d.residuals()),
        absolute=lambda: cp.abs(d.residuals()),
        poisson=lambda: cp.exp(s := d.scores()) - cp.multiply(d.counts, s) + 1,
        gamma=lambda: cp.multiply(d.counts + 0.5, cp.exp(-(s := d.scores()))) + s,
        boosting=lambda: cp.exp(-d.margins()),
    )


def summed(d):
    return d.total(
        d.pick(
            **{f.__name__: lambda f=f: f(d) for f in (hinge, squared_hinge, logistic, quantile, huber, tube, others)}
        )
    )


def more_variables(d):
    level, n = cp.Variable(name="level"), d.n

    def tail(losses):
        return n * level + 4 * cp.sum(
            d.pick(atom=lambda: cp.pos(losses - level), slack=lambda: d.above(losses - level, slack=d.nonneg()))
        )

    def flipped_labels():
        m = d.margins()
        d.require(cp.norm(d.w) <= level)
        return n * 0.05 * level + cp.sum(d.above(cp.logistic(-m), cp.logistic(m) - 0.7 * level))

    return d.pick(
        nu_svm=lambda: d.require(
            level >= 0, then=cp.sum(d.above(level - d.margins(), slack=d.nonneg())) - 0.9 * n * level
        ),
        robust=lambda: cp.sum(d.above(1 - d.margins() + 0.1 * cp.norm(d.w), slack=d.nonneg())),
        nu_svr=lambda: 0.4 * n * level + cp.sum(cp.pos(cp.abs(d.residuals()) - level)),
        tail_hinge=lambda: tail(cp.pos(1 - d.margins())),
        tail_absolute=lambda: tail(cp.abs(d.residuals())),
        flipped_labels=flipped_labels,
    )


def reductions(d):
    groups = np.eye(3)[d.rng.integers(0, 3, d.n)].T
    return d.pick(
        norm_1=lambda: cp.norm(d.residuals(), 1),
        norm_2=lambda: 10 * cp.norm(d.residuals()),
        squared_norm=lambda: cp.norm(d.residuals()) ** 2,
        norm_inf=lambda: 10 * cp.norm(d.residuals(), "inf"),
        sum_squares=lambda: cp.sum_squares(d.residuals()),
        variance=lambda: 20 * cp.var(d.residuals()) + d.b**2,
        largest=lambda: cp.sum_largest(cp.abs(d.residuals()), 30),
        soft_maximum=lambda: 30 * cp.log_sum_exp(-d.margins()),
        worst_group=lambda: cp.max(groups @ d.pick(hinge=lambda: hinge(d), logistic=lambda: logistic(d))),
        two_losses=lambda: cp.sum(hinge(d)) + 0.1 * cp.sum_squares(d.scores()),
    )


def classes(d):
    grades = np.digitize(d.t, np.quantile(d.t, [0.3, 0.6]))
    own, W = np.eye(3)[grades], cp.Variable((d.d, 3))
    scores = d.pick(
        broadcast=lambda: d.X @ W + cp.Variable((1, 3)),
        by_ones=lambda: d.X @ W + np.ones((d.n, 1)) @ cp.Variable((1, 3)),
        by_column=lambda: cp.vstack([d.X @ W[:, k] for k in range(3)]).T,
    )
    right = d.pick(
        masked=lambda: cp.sum(cp.multiply(own, scores), axis=1), picked=lambda: scores[np.arange(d.n), grades]
    )

    def slack():
        worst = cp.Variable(d.n)
        return d.require(worst[:, None] >= scores + 1 - own - right[:, None], then=worst)

    losses = d.pick(
        multinomial=lambda: cp.log_sum_exp(scores, axis=1) - right,
        crammer_singer=lambda: cp.max(scores + 1 - own, axis=1) - right,
        slack=slack,
        by_class=lambda: d.above(*(scores[:, k] + 1 - own[:, k] - right for k in range(3))),
    )
    return d.total(losses) + cp.sum_squares(W)


def near_misses(d):
    """A slack that something else uses too. Some can still be minimised out, and the others must be left alone."""
    slack = d.above(1 - d.margins(), slack=d.nonneg())
    d.pick(
        capped=lambda: d.require(slack <= 1.5),
        ordered=lambda: d.require(slack[1:] - slack[:-1] <= 1),
        at_least=lambda: d.require(cp.sum(slack) >= 0.9 * d.n),
        exactly=lambda: d.require(cp.sum(slack) == 0.9 * d.n),
        a_few=lambda: d.require(slack[:3] == 2),
        a_floor=lambda: d.require(slack[:60] >= 0.3),
        in_a_cone=lambda: d.require(cp.SOC(cp.Constant(0.95 * d.n**0.5), slack)),
        tied=lambda: d.require(slack[0] == d.w[0] + 3),
        budget=lambda: d.require(cp.sum(slack[d.y > 0]) <= 20),
        pulled=lambda: None,
    )
    return cp.sum_squares(slack - 0.5) if d.choices[-1] == "pulled" else cp.sum(slack)


def capped(d):
    """The limit lies a little above the least that the sum can be."""
    total = summed(d)
    least = cp.Problem(cp.Minimize(total), d.constraints).solve(cp.CLARABEL)
    return d.require(d.at_least(least + 0.05 * abs(least), total), then=0.0)


def problem(seed, kinds=(summed, summed, summed, more_variables, reductions, capped, classes), **size):
    """A problem, and the choices that made it."""
    d = Draft(seed, **size)
    cost = (kind := kinds[seed % len(kinds)])(d)
    penalty = d.pick(
        ridge=lambda: cp.sum_squares(d.w) / 2,
        norm=lambda: cp.norm(d.w) ** 2,
        both=lambda: cp.norm1(d.w) + cp.sum(d.w**2),
    )
    if kind not in (capped, classes):
        d.pick(
            free=lambda: None,
            also_free=lambda: None,
            signs=lambda: d.require(d.w[:2] >= 0),
            cone=lambda: d.require(cp.norm(d.w) <= 0.5),
            bounded_scores=lambda: d.require(cp.abs(d.scores()) <= 6),
            a_few_scores=lambda: d.require(d.scores()[:3] <= 0.5),
            mean_score=lambda: d.require(cp.abs(cp.mean(d.scores()) - 0.3) <= 0.1),
        )
    goal = d.pick(minimize=lambda: cp.Minimize(cost + penalty), maximize=lambda: cp.Maximize(-penalty - cost))
    return cp.Problem(goal, d.constraints), d.choices


def kkt_errors(problem):
    """For the values and duals that a solved problem holds, each as a share of the objective or of 1."""
    cost = problem.objective.expr * (-1 if isinstance(problem.objective, cp.Maximize) else 1)
    size, lagrangian, errors = max(abs(cost.value), 1.0), cost, {"primal": 0.0, "dual": 0.0, "complementary": 0.0}
    for each in problem.constraints:
        errors["primal"] = max(errors["primal"], np.max(each.violation()))
        if isinstance(each, cp.SOC):
            errors["dual"] = max(errors["dual"], np.linalg.norm(each.dual_value[1]) - each.dual_value[0].item())
            term = -sum(
                cp.sum(cp.multiply(np.ravel(dual), cp.vec(arg, order="F")))
                for dual, arg in zip(each.dual_value, each.args, strict=True)
            )
        else:
            assert np.shape(each.dual_value) == each.shape
            dual = each.dual_value if isinstance(each, cp.constraints.Equality) else np.maximum(each.dual_value, 0.0)
            errors["dual"] = max(errors["dual"], np.max(dual - each.dual_value))
            term = cp.sum(cp.multiply(dual, each.expr))
        errors["complementary"] += abs(term.value) / size
        lagrangian = lagrangian + term
    # The point minimises the Lagrangian if nothing is gained by leaving it, against a slight pull back.
    here, pull = lagrangian.value, sum(cp.sum_squares(each - each.value) for each in problem.variables())
    errors["stationary"] = (here - cp.Problem(cp.Minimize(lagrangian + 0.05 * pull)).solve(cp.CLARABEL)) / size
    return errors
