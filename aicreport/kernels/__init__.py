"""Array code shared by adapters, the bootstrap and searches. It imports none of them."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
