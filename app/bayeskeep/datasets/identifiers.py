"""Telling a column that only numbers or names the rows. In a file sorted by class, it seems to predict."""

import re
from dataclasses import dataclass, field
from typing import Any

_KEPT = 1000  # values of a column, which is enough to see one repeat
_FEWEST, _FEWEST_IN_STEP = 20, 8  # rows. Among fewer, measurements can look like this by chance
_NAME = re.compile(r"(?:.*[\W_])?(?:id|uuid|guid|key|ref|no|nr|index|idx)\.?|.*#")
_TOKEN = re.compile(r"(?=\D*\d)[\w#:/-]{1,64}")  # such as T-1001, or a UUID


@dataclass
class IdentifierSigns:
    possible: bool = True  # no value has repeated, and each is a whole number or a token
    count: int = 0
    seen: set[Any] = field(default_factory=set)
    numbers: int = 0
    last: float = 0.0
    least: float = float("inf")
    most: float = float("-inf")
    rises: int = 0

    def add(self, cell: Any, number: float | None) -> None:
        value = cell if number is None else number
        whole = number is not None and number.is_integer()
        if not (whole or (isinstance(value, str) and _TOKEN.fullmatch(value.strip()))) or value in self.seen:
            self.possible = False
            self.seen.clear()
            return
        self.count += 1
        if len(self.seen) < _KEPT:
            self.seen.add(value)
        if number is not None:
            self.rises += self.numbers > 0 and number > self.last
            self.numbers, self.last = self.numbers + 1, number
            self.least, self.most = min(self.least, number), max(self.most, number)

    def convince(self, name: str) -> bool:
        """Whole numbers must also be in order, or fill their range, or be named as an id."""
        ordered, span = self.rises in (0, self.count - 1), self.most - self.least + 1
        if not self.possible or self.count < _FEWEST_IN_STEP:
            return False
        if self.numbers == self.count and ordered and span == self.count:
            return True
        named = _NAME.fullmatch(name) is not None
        return self.count >= _FEWEST and (
            self.numbers < self.count or ordered or span <= 2 * self.count or named
        )
