"""Distributions with too many outcomes to list, as expressions of a uniform point. Parameters are pyRDDLGym's."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from selector.search.rddl.checks import Checks
from selector.search.rddl.distribution import TOLERANCE
from selector.search.rddl.expression import Algebra, Expr

_ROUNDING = 1e-9  # by which a computed probability may pass 0 or 1


class Requirement(NamedTuple):
    wording: str
    holds: Callable[[Algebra, Expr], Expr]


def _above(least: float) -> Callable[[Algebra, Expr], Expr]:
    return lambda a, x: a.all((a.less(least, x), a.less(x, math.inf)))


_FINITE = Requirement("finite", _above(-math.inf))
_POSITIVE = Requirement("above 0", _above(0))
_NOT_NEGATIVE = Requirement("0 or more", lambda a, x: a.all((a.at_most(0, x), a.less(x, math.inf))))
_WHOLE = Requirement(
    "a whole number from 0", lambda a, x: a.all((_NOT_NEGATIVE.holds(a, x), a.equal(a.call("floor", x), x)))
)
_CHANCE = Requirement("from 0 to 1", lambda a, x: a.all((a.less(-_ROUNDING, x), a.less(x, 1 + _ROUNDING))))
_SOME_CHANCE = Requirement(
    "above 0 and at most 1", lambda a, x: a.all((a.less(0, x), a.less(x, 1 + _ROUNDING)))
)


class Family(NamedTuple):
    type: str
    parameters: dict[str, Requirement]
    quantile: Callable[..., Expr]  # from an algebra, a point and the parameters


def _placed(a: Algebra, location: Expr, scale: Expr, standard: Expr) -> Expr:
    return a.add((location, a.multiply((scale, standard))))


def _waiting(a: Algebra, u: Expr) -> Expr:
    """The exponential distribution with mean 1."""
    return a.multiply((-1, a.call("log", a.subtract(1, u))))


def _root(a: Algebra, x: Expr, degree: Expr) -> Expr:
    return a.call("pow", x, a.divide(1, degree))


def _clipped(a: Algebra, p: Expr) -> Expr:
    return a.minimum(a.maximum(p, 0), 1)


def _laplace(a: Algebra, u: Expr, mean: Expr, scale: Expr) -> Expr:
    tail = a.call("log", a.multiply((2, a.minimum(u, a.subtract(1, u)))))
    return _placed(a, mean, scale, a.choose(a.less(u, 0.5), tail, a.multiply((-1, tail))))


_SHAPED = {"shape": _POSITIVE, "scale": _POSITIVE}
_LOCATED = {"location": _FINITE, "scale": _POSITIVE}
FAMILIES = {
    "Poisson": Family("int", {"rate": _NOT_NEGATIVE}, lambda a, u, rate: a.call("poisson", u, rate)),
    "Binomial": Family(
        "int",
        {"count": _WHOLE, "probability": _CHANCE},
        lambda a, u, n, p: a.call("binomial", u, n, _clipped(a, p)),
    ),
    "NegativeBinomial": Family(
        "int",
        {"count": _POSITIVE, "probability": _SOME_CHANCE},
        lambda a, u, r, p: a.call("failures", u, r, _clipped(a, p)),
    ),
    "Geometric": Family(
        "int",
        {"probability": _SOME_CHANCE},
        lambda a, u, p: a.add((1, a.call("failures", u, 1, _clipped(a, p)))),
    ),
    "Uniform": Family(
        "real",
        {"lower bound": _FINITE, "upper bound": _FINITE},
        lambda a, u, least, most: _placed(a, least, a.subtract(most, least), u),
    ),
    "Normal": Family(
        "real",
        {"mean": _FINITE, "variance": _NOT_NEGATIVE},
        lambda a, u, mean, variance: _placed(a, mean, a.call("sqrt", variance), a.call("normal", u)),
    ),
    "Exponential": Family(
        "real", {"scale": _POSITIVE}, lambda a, u, scale: a.multiply((scale, _waiting(a, u)))
    ),
    "Weibull": Family(
        "real", _SHAPED, lambda a, u, shape, scale: a.multiply((scale, _root(a, _waiting(a, u), shape)))
    ),
    "Gamma": Family(
        "real", _SHAPED, lambda a, u, shape, scale: a.multiply((scale, a.call("unit_gamma", u, shape)))
    ),
    "Pareto": Family(
        "real",
        _SHAPED,
        lambda a, u, shape, scale: a.multiply(
            (scale, a.subtract(a.call("exp", a.divide(_waiting(a, u), shape)), 1))
        ),
    ),
    "Gompertz": Family(
        "real",
        _SHAPED,
        lambda a, u, shape, scale: a.divide(
            a.call("log", a.add((1, a.divide(_waiting(a, u), shape)))), scale
        ),
    ),
    "Beta": Family(
        "real",
        {"first shape": _POSITIVE, "second shape": _POSITIVE},
        lambda a, u, first, second: a.call("unit_beta", u, first, second),
    ),
    "Kumaraswamy": Family(
        "real",
        {"first shape": _POSITIVE, "second shape": _POSITIVE},
        lambda a, u, first, second: _root(a, a.subtract(1, _root(a, a.subtract(1, u), second)), first),
    ),
    "Student": Family("real", {"freedom": _POSITIVE}, lambda a, u, freedom: a.call("student", u, freedom)),
    "ChiSquare": Family(
        "real",
        {"freedom": _POSITIVE},
        lambda a, u, freedom: a.multiply((2, a.call("unit_gamma", u, a.divide(freedom, 2)))),
    ),
    "Gumbel": Family(
        "real",
        _LOCATED,
        lambda a, u, location, scale: _placed(
            a, location, scale, a.multiply((-1, a.call("log", _waiting(a, a.subtract(1, u)))))
        ),
    ),
    "Laplace": Family("real", _LOCATED, _laplace),
    "Cauchy": Family(
        "real",
        _LOCATED,
        lambda a, u, location, scale: _placed(
            a, location, scale, a.call("tan", a.multiply((math.pi, a.subtract(u, 0.5))))
        ),
    ),
}


class Sampler:
    """For one place in the file. `point` gives a new, independent uniform at each call."""

    def __init__(self, checks: Checks, near: tuple[str, ...], point: Callable[[], Expr]) -> None:
        self.algebra, self.checks, self.near, self.point = checks.algebra, checks, near, point

    def _require(self, message: str, holds: Expr) -> None:
        if holds != 1:
            self.checks.forbid((message, *self.near), lambda: self.algebra.negate(holds))

    def _checked(self, name: str, parameter: str, rule: Requirement, x: Expr) -> Expr:
        """A branch that is not taken is computed too, so a wrong parameter is replaced by a harmless one."""
        holds = rule.holds(self.algebra, x)
        self._require(f"the {parameter} of this {name} is not {rule.wording}", holds)
        return self.algebra.choose(holds, x, 1)

    def draw(self, name: str, *given: Expr) -> Expr:
        family = FAMILIES[name]
        checked = [
            self._checked(name, *each, x) for each, x in zip(family.parameters.items(), given, strict=True)
        ]
        if name == "Uniform":
            self._require("the bounds of this Uniform are in the wrong order", self.algebra.at_most(*given))
        return family.quantile(self.algebra, self.point(), *checked)

    def multinomial(self, count: Expr, shares: Sequence[Expr]) -> list[Expr]:
        """Each class in turn takes a binomial share of what the earlier ones left."""
        algebra, name = self.algebra, "Multinomial"
        left = self._checked(name, "count", _WHOLE, count)
        shares = [self._checked(name, "probability", _CHANCE, share) for share in shares]
        error = algebra.call("fabs", algebra.subtract(algebra.add(shares), 1))
        self._require(f"the probabilities of this {name} do not add up to 1", algebra.less(error, TOLERANCE))
        counts = []
        for place, share in enumerate(shares[:-1]):
            rest = algebra.add(shares[place:])
            chance = algebra.choose(algebra.less(0, rest), _clipped(algebra, algebra.divide(share, rest)), 0)
            counts.append(algebra.call("binomial", self.point(), left, chance))
            left = algebra.subtract(left, counts[-1])
        return [*counts, left]
