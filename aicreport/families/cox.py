"""Cox's proportional hazards, which have a partial likelihood and no density."""

from __future__ import annotations

import math

from ..kernels.links import (
    Link,
)
from .base import (
    Family,
    ResponseKind,
    Support,
    WeightRole,
)

COX = Family(
    "Cox",
    links=(Link.LOG_HAZARD,),
    support=Support(
        observed=ResponseKind.TIME,
        bounds=(0.0, math.inf),
        wanted="times that are not negative",
        fix="Correct them.",
    ),
    weighting=WeightRole.REFUSED,
)
