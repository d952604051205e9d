"""From what users call a measure to a Measure, and to what a model keeps of it."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from selector.common.errors import InputError, check_range
from selector.core import own_parts
from selector.scenario.measure import Measure, PenalisedTime

MeasureLike = Measure | str | Callable
"""A Measure, a registered one's name, or a measurement or function of the runs, to be minimised in the mean."""
_FIELDS = ("maximize", "failure", "average")


def measure_named(default: Measure, given: MeasureLike | None) -> Measure:
    if given is None or given == default.title:
        return default
    if isinstance(given, str) and (variant := default.variant(given)):
        return variant
    if re.fullmatch(r"(?i)par[\d.]+", str(given)):
        raise InputError(f"{given} is for times under a cutoff, and these runs count by {default.title}.")
    found = (own_parts.find("measure", given) or given) if isinstance(given, str) else given
    return found if isinstance(found, Measure) else Measure(found)


def priced(measure: Measure, price: float | None) -> Measure:
    if price is None:
        return measure
    check_range("--price", price, 0, 1000)
    return measure.at_price(float(price))


def described(measure: Measure, default: Measure) -> dict[str, Any] | None:
    """None for the kind's own. One that is more than its fields is kept by name."""
    variant = default.variant(measure.title)
    if isinstance(measure, PenalisedTime) and variant and vars(variant) == vars(measure):
        return {"factor": measure.factor}
    if variant == measure:  # also if it is the default here, since other labels may have another
        return {"variant": measure.title}
    if measure is default or measure == default:
        return None
    if measure.price and type(measure) is type(default) and measure == default.at_price(measure.price):
        return {"price": measure.price}
    if type(measure) is Measure and isinstance(measure.measurement, str):
        return dict(vars(measure))
    fields = {name: getattr(measure, name) for name in _FIELDS}
    return {"own": own_parts.remember("measure", measure, measure.title)} | fields


def restored(description: Mapping[str, Any] | None, default: Measure) -> Measure:
    if description is None:
        return default
    if "price" in description:
        return priced(default, description["price"])
    if "factor" in description:
        return measure_named(default, f"PAR{description['factor']:g}")
    if "variant" in description:
        return measure_named(default, description["variant"])
    if "own" not in description:
        return Measure(**description)
    found = own_parts.require("measure", description["own"])
    fields = {name: description[name] for name in _FIELDS}
    return found if isinstance(found, Measure) else Measure(found, **fields)
