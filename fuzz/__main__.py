"""Solve seeded awkward tables, and judge each status. Exits with 1 on any fault, or if "auto" proves under 99%."""

from __future__ import annotations

import argparse
import statistics
import sys
import time
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from threadpoolctl import threadpool_limits

from fuzz import library
from fuzz.cases import Case, case
from fuzz.judge import PROOFS, Answer, Verdict, judge

SLOW = 2.0
REQUIRED_SHARE = 0.99


@dataclass(frozen=True)
class Result:
    seed: int
    description: str
    model: str
    kinds: tuple[str, ...]
    auto: bool
    answer: Answer = Answer("exception")
    verdict: Verdict | None = None
    error: str = ""
    judge_seconds: float = 0.0

    @property
    def proved(self) -> bool:
        return self.answer.status in PROOFS and not (self.verdict and self.verdict.faults)


def unsolved(made: Case) -> Result:
    return Result(made.seed, made.description, made.family, made.kinds, made.solver == "auto")


def run(seed: int, time_limit: float, judged: bool) -> Result:
    made = case(seed)
    result = unsolved(made)
    try:
        with threadpool_limits(1):
            result = replace(result, answer=library.answer(made, time_limit))
            if judged:
                started = time.perf_counter()
                verdict = judge(made, result.answer)
                result = replace(result, verdict=verdict, judge_seconds=time.perf_counter() - started)
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        place = [frame for frame in frames if {"fuzz", "declarative_learn"} & set(Path(frame.filename).parts)][-1]
        return replace(result, error=f"{error!r} at {Path(place.filename).name}:{place.lineno}")
    return result


def remarks(result: Result) -> Iterator[str]:
    answer, verdict = result.answer, result.verdict
    if result.error:
        yield f"EXCEPTION {result.error}"
    elif result.auto and answer.status not in PROOFS:
        yield f"UNPROVED {answer.status}: {' '.join(answer.message.split())}"
    if verdict and verdict.faults:
        yield f"FALSE {answer.status}: {'; '.join(verdict.faults)}"
    elif verdict and verdict.confirmed is False:
        yield f"UNCONFIRMED gap {answer.gap:.2g}"
    if verdict and not verdict.decided:
        yield "UNDECIDED by the judge"
    if answer.seconds > SLOW:
        yield f"SLOW {answer.seconds:.1f} s"


def share(outcomes: Iterable[bool | None]) -> str:
    counted = [outcome for outcome in outcomes if outcome is not None]
    return f"{sum(counted)} of {len(counted)}" + (f" ({statistics.mean(counted):.1%})" if counted else "")


def summarise(results: list[Result], judged: bool) -> bool:
    """Print the totals, and say whether the run passed."""
    verdicts = [(result.model, result.verdict) for result in results if result.verdict]
    false = sum(bool(verdict.faults) for _, verdict in verdicts)
    errors = sum(bool(result.error) for result in results)
    auto = [result for result in results if result.auto]
    print(f"\ncases: {len(results)}\nfalse statuses: {false if judged else 'not judged'}\nexceptions: {errors}")
    print(f'proved by "auto": {share(result.proved for result in auto)}')
    for kind in sorted({kind for result in auto for kind in result.kinds}):
        print(f"  {kind:24}{share(result.proved for result in auto if kind in result.kinds)}")
    print(f"proved by a named solver: {share(result.proved for result in results if not result.auto)}")
    if judged:
        print(f"decided by the judge: {share(verdict.decided for _, verdict in verdicts)}")
        print(f'witness within 1e-6 of an "optimal", or below it: {share(verdict.matched for _, verdict in verdicts)}')
        print(f"bounds confirmed by rational multipliers: {share(verdict.confirmed for _, verdict in verdicts)}")
        for name in sorted({model for model, verdict in verdicts if verdict.confirmed is not None}):
            print(f"  {name:24}{share(verdict.confirmed for model, verdict in verdicts if model == name)}")
        print(f"time to judge: mean {statistics.mean(result.judge_seconds for result in results):.3f} s")
    seconds = [result.answer.seconds for result in results]
    print(f"time to solve: median {statistics.median(seconds):.3f} s, worst {max(seconds):.2f} s")
    return not false and not errors and sum(result.proved for result in auto) >= REQUIRED_SHARE * len(auto)


def results_of(seeds: Sequence[int], jobs: int, work: Callable[[int], Result]) -> Iterator[Result]:
    """Results in order. A solver's native code can crash, which must cost only its own case."""
    if jobs == 0:
        yield from map(work, seeds)
        return
    done = 0
    while done < len(seeds):
        try:
            with ProcessPoolExecutor(jobs) as pool:
                for result in pool.map(work, seeds[done:]):
                    done += 1
                    yield result
        except BrokenProcessPool:
            if jobs == 1:
                yield replace(unsolved(case(seeds[done])), error="the process died")
            else:  # Any of the running cases may be at fault, so the first is tried alone.
                yield from results_of([seeds[done]], 1, work)
            done += 1


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m fuzz", description=__doc__)
    parser.add_argument("--cases", type=int, default=2400, help="how many seeds to run (default: %(default)s)")
    parser.add_argument("--first", type=int, default=0, help="the first seed (default: %(default)s)")
    parser.add_argument("--seeds", type=int, nargs="+", help="run just these")
    parser.add_argument("--jobs", type=int, default=1, help="worker processes, or 0 for none (default: %(default)s)")
    parser.add_argument("--time-limit", type=float, default=10.0, help='seconds for "auto" (default: %(default)s)')
    parser.add_argument("--no-judge", dest="judged", action="store_false", help="only solve and count")
    parser.add_argument("-v", "--verbose", action="store_true", help="print a line for every case")
    options = parser.parse_args(arguments)
    seeds = options.seeds or range(options.first, options.first + options.cases)
    if not seeds or min(seeds) < 0 or options.jobs < 0:
        parser.error("--cases must be positive, and neither --jobs nor a seed may be negative")

    results = []
    work = partial(run, time_limit=options.time_limit, judged=options.judged)
    for result in results_of(seeds, options.jobs, work):
        results.append(result)
        lines = list(remarks(result))
        if options.verbose and not lines:
            lines = [f"{result.answer.status} {result.answer.objective} in {result.answer.seconds:.3f} s"]
        for line in lines:
            print(f"seed {result.seed}: {line} [{result.description}]", flush=True)
    return 0 if summarise(results, options.judged) else 1


if __name__ == "__main__":
    sys.exit(main())
