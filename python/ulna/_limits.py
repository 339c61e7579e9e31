"""What a model may ask for."""

import operator
from dataclasses import dataclass, fields


@dataclass(frozen=True, kw_only=True)
class Limits:
    """For `load`. Past one, a call raises an Error that names it. Lower them for a file that you don't trust.

    Attributes:
        tensor_bytes: Of one tensor that is computed.
        memory_bytes: Of all tensors, packed weights and arenas that live at once. 0 means what the machine has.
        nodes: In the file, with those of its sub-graphs and of each call of a function.
        rank: Of the file's tensors. At most 16.
        nesting: Of sub-graphs and functions inside each other. At most 256.
        loop_trips: Of all the loops in one run.
        seconds: For one call that loads, compiles or runs. It may be infinite.
    """

    __module__ = "ulna"

    tensor_bytes: int = 32 << 30
    memory_bytes: int = 0
    nodes: int = 1_000_000
    rank: int = 16
    nesting: int = 64
    loop_trips: int = 10_000_000
    seconds: float = 3600.0

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if field.type is float:
                object.__setattr__(self, field.name, float(value))
            elif not 0 <= operator.index(value) < 1 << 63:
                raise ValueError(f"{field.name} must be from 0 to 2**63 - 1, not {value}")
