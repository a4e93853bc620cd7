"""Our fit beside the fastest run of any peer that reaches an accuracy."""

from contextlib import closing
from dataclasses import dataclass

from cvxpy import SolverError
from data import Absent
from peers import Peer
from problem import Judge, Problem
from results import Result, Side
from timing import QUICK, Child, passes, timed

LEAST_PATIENCE, MOST_PATIENCE = 3.0, 60.0  # seconds for one run of a peer


@dataclass
class Run:
    peer: Peer
    tol: float
    seconds: float
    objective: float
    violation: float


class Race:
    def __init__(self, problem, judge, accuracy, patience, verbose):
        self.problem, self.judge, self.accuracy, self.patience = problem, judge, accuracy, patience
        self.say = print if verbose else lambda text: None
        self.child = Child(problem)
        self.runs, self.notes = [], []

    def side(self, run):
        error = self.judge.error(run.peer.own(self.problem), run.objective)
        return Side(f"{run.peer.name}, tol {run.tol:.0e}", run.seconds, error, run.violation)

    def reaches(self, run):
        return self.side(run).within(self.accuracy)

    def winner(self):
        return min(filter(self.reaches, self.runs), key=lambda run: run.seconds, default=None)

    def nearest(self):
        return min(self.runs, key=lambda run: max(self.side(run).error, run.violation), default=None)

    def attempt(self, peer, tol):
        """A Run, or None if it was stopped: at the limit, or once it could not win."""
        winner = self.winner()
        limit = min(self.patience, winner.seconds + 0.5) if winner else self.patience
        try:
            seconds, weights = self.child.run(peer.fit, tol, limit=limit)
        except TimeoutError:
            self.say(f"    {peer.name}, tol {tol:.0e}: stopped after {limit:.3g} s")
            return None
        run = Run(peer, tol, seconds, *self.judge.enter(peer.own(self.problem), weights))
        if self.reaches(run) and seconds < QUICK:
            run.seconds, _ = self.child.run(peer.fit, tol, clock=timed)
        self.runs.append(run)
        self.say(f"    {self.side(run).name}: {run.seconds:.3g} s, error {self.side(run).error:.0e}")
        return run

    def climb(self, peer):
        for rung, tol in enumerate(peer.ladder):
            run = self.attempt(peer, tol)
            if run is None or self.reaches(run):
                # Half a rung back may be enough, and quicker. After a long run in vain, it is too dear to try.
                if rung and (run or self.patience < 10):
                    self.attempt(peer, 3 * tol)
                return
            winner = self.winner()
            if rung and winner and run.seconds > 1.3 * winner.seconds:  # single runs are noisy, the first most of all
                return

    def hold(self, peers):
        with closing(self.child):
            for peer in peers:
                try:
                    self.climb(peer)
                except (ArithmeticError, ValueError, RuntimeError, SolverError) as error:
                    self.notes.append(f"{peer.name} raised {type(error).__name__}")
                    self.say(f"    {peer.name}: {error}")


def _differences(problem, own):
    return [
        *(["the peer penalises the intercept"] if own.penalised_intercept else []),
        *(["the peer has no sign constraints"] if own.signs != problem.signs else []),
    ]


def race(X, y, options, *, peers, target, accuracy=1e-4, patience=None, kind=Problem, **program):
    """Measure the Problem that `program` describes. By default a peer may run a little past the target's time."""
    problem, judge = kind(X, y, **program), Judge()
    installed = [peer for peer in peers if peer.installed]
    if not installed and not options.ours:
        raise Absent(f"{peers[0].package} is not installed")
    seconds, model = timed(lambda: problem.estimator().fit(X, y))
    objective, violation = judge.enter(problem, problem.weights(model))
    result = Result(Side("ours", seconds, violation=violation), passes(seconds, X), target)
    notes = [] if model.solution_.status == "optimal" else [f"our status is {model.solution_.status}"]
    if not options.ours:
        patience = patience or min(max(1.2 * target * seconds, LEAST_PATIENCE), MOST_PATIENCE)
        contest = Race(problem, judge, accuracy, patience, options.verbose)
        contest.hold(installed)
        if contest.winner() is None and len(contest.notes) < len(installed):
            result.peer_needs_over = patience
            notes.append(f"no peer reached {accuracy:.0e} in a run of {patience:.3g} s")
        if shown := contest.winner() or contest.nearest():
            result.peer = contest.side(shown)
            notes += _differences(problem, shown.peer.own(problem))
        notes += contest.notes + sorted({f"{peer.package} is not installed" for peer in peers if not peer.installed})
    result.ours.error = judge.error(problem, objective)
    result.note = "; ".join(notes)
    return result
