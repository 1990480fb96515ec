"""math-verify, in a process of its own: its timeout needs the main thread, and cannot stop a big power in C.

What is too large is refused by its size, which is the same on any machine. The limit on processor time is only the last
resort, and waiting for a busy machine does not count towards it. This file is also the program of that process.
"""

import atexit
import json
import logging
import os
import re
import signal
import subprocess
import sys
import threading
from functools import cache, lru_cache
from typing import Any

from bakeoff.core.errors import BakeoffError

CPU_SECONDS = 10.0
_LARGEST_ARGUMENT, _MOST_DIGITS, _MOST_DIGITS_UNDER_A_ROOT, _DEEPEST, _ANY_DEGREE = 10_000, 10_000, 50, 8, 4
_LOCK = threading.Lock()


class UndecidedError(Exception):
    """The comparison ran out of time."""


@cache
def _worker() -> "subprocess.Popen[str]":
    # A fixed hash seed, since the order of sympy's sets decides how far it simplifies.
    environment = os.environ | {"PYTHONHASHSEED": "0", "PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    pipe = subprocess.PIPE
    worker = subprocess.Popen([sys.executable, "-Pm", __name__], stdin=pipe, stdout=pipe, text=True, env=environment)
    atexit.register(_stop, worker)
    return worker


def _stop(worker: "subprocess.Popen[str]") -> None:
    atexit.unregister(_stop)
    _worker.cache_clear()
    worker.kill()
    worker.communicate()


@lru_cache(maxsize=100_000)
def _ask(given: str, wanted: str) -> bool | None:
    with _LOCK:
        worker, verdict = _worker(), ""
        assert worker.stdin and worker.stdout
        try:
            print(json.dumps([given, wanted, CPU_SECONDS]), file=worker.stdin, flush=True)
            verdict = worker.stdout.readline()
            status = None if verdict else worker.wait()
        finally:
            # Also after an interrupt, or the next question would get this one's verdict.
            if not verdict:
                _stop(worker)
    if status not in (None, -signal.SIGPROF):
        raise BakeoffError(f"math-verify stopped with status {status} while comparing {given!r} with {wanted!r}")
    return bool(json.loads(verdict)) if verdict else None


def equivalent(given: str, wanted: str) -> bool:
    """Of two formulas in LaTeX."""
    if (verdict := _ask(given, wanted)) is None:
        raise UndecidedError
    return verdict


def _parse(latex: str) -> Any:
    """By the LaTeX grammar alone: math-verify's reader of plain expressions passes them to `eval`."""
    import math_verify as mv  # type: ignore[import-untyped]

    depth = 0
    for bracket in re.findall(r"[(\[{}\])]", latex):
        if (depth := depth + (1 if bracket in "([{" else -1)) > _DEEPEST:
            return None
    # As fractions, since it rounds decimals to six places.
    exact = re.sub(r"(\d*)\.(\d+)", lambda m: rf"{{\frac{{{int(m[1] + m[2])}}}{{{10 ** len(m[2])}}}}}", latex)
    cleaning = mv.LatexNormalizationConfig(units=False, malformed_operators=True, nits=True)
    config = mv.LatexExtractionConfig(normalization_config=cleaning)
    found = mv.parse(rf"\boxed{{{exact}}}", [config], "no_fallback", "first_match", parsing_timeout=None)
    return found[0] if found and _is_small(found[0]) else None


def _is_small(formula: Any) -> bool:
    """From the leaves up, so that nothing is evaluated before its parts are known to be small."""
    import sympy  # type: ignore[import-untyped]

    for node in sympy.postorder_traversal(sympy.Tuple(*formula) if isinstance(formula, sympy.MatrixBase) else formula):
        if isinstance(node, sympy.Sum | sympy.Product | sympy.Integral | sympy.Limit | sympy.Derivative):
            return False
        if isinstance(node, sympy.Pow | sympy.Function):
            growing = isinstance(node, sympy.exp | sympy.factorial | sympy.binomial | sympy.gamma)
            arguments = node.args[1:] if isinstance(node, sympy.Pow) else node.args if growing else ()
            if any(part.is_number and abs(part.evalf(5)) > _LARGEST_ARGUMENT for part in arguments):
                return False
            is_root = isinstance(node, sympy.Pow) and node.exp.is_Rational and not node.exp.is_Integer
            size = abs(node.evalf(5)) if node.is_number else sympy.S.One
            digits = abs(sympy.log(size, 10).evalf(5)) if size.is_finite and size != 0 else 0
            if digits > (_MOST_DIGITS_UNDER_A_ROOT if is_root else _MOST_DIGITS):
                return False
    return True


def _degree(formula: Any) -> float:
    """A bound on it, without expanding anything."""
    import sympy

    if not formula.free_symbols:
        return 0
    if isinstance(formula, sympy.Pow) and formula.exp.is_number:
        return _degree(formula.base) * float(abs(formula.exp))
    parts = list(map(_degree, formula if isinstance(formula, sympy.MatrixBase) else formula.args)) or [1]
    return sum(parts) if isinstance(formula, sympy.Mul) else max(parts)


def _differ(given: Any, wanted: Any) -> bool:
    """At one point. That is quicker than simplifying, and math-verify takes any two tiny numbers for equal."""
    import sympy

    if not all(isinstance(side, sympy.Expr) and not side.is_Matrix for side in (given, wanted)):
        return False
    symbols = sorted(given.free_symbols | wanted.free_symbols, key=str)
    point = {symbol: sympy.Float(sympy.Rational(n + 8, 2 * n + 13), 60) for n, symbol in enumerate(symbols)}
    first, second = (side.xreplace(point).doit().evalf(60) for side in (given, wanted))
    return bool(first.is_finite and second.is_finite and abs(first - second) > abs(second) / 10**40 > 0)


def _compare(*formulas: str) -> bool:
    import math_verify as mv

    given, wanted = map(_parse, formulas)
    # Solving an equation of a high degree does not end.
    if given is None or wanted is None or _degree(given) > 2 * _degree(wanted) + _ANY_DEGREE or _differ(given, wanted):
        return False
    exactly = {"float_rounding": 40, "numeric_precision": 60}
    return bool(mv.verify(wanted, given, **exactly, allow_set_relation_comp=True, timeout_seconds=None))


def _serve() -> None:
    logging.disable()
    # Their default action ends the process, even inside C.
    for number in (signal.SIGINT, signal.SIGPROF):
        signal.signal(number, signal.SIG_DFL)
    # Outside the clock and the `try`: loading takes a second or two, and a broken installation is no wrong answer.
    _compare("1+1", "2")
    for line in sys.stdin:
        *formulas, seconds = json.loads(line)
        signal.setitimer(signal.ITIMER_PROF, seconds)
        try:
            same = _compare(*formulas)
        # sympy raises errors of any class on a formula that makes no sense.
        except Exception:
            same = False
        signal.setitimer(signal.ITIMER_PROF, 0)
        print(json.dumps(same), flush=True)


if __name__ == "__main__":
    _serve()
