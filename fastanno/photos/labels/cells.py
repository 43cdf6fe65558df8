"""Keeping text in a CSV cell from being run as a formula by a spreadsheet."""

import re

# Text that already looks guarded is guarded again, so that every text reads back as it was.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def guard_cell(text: str) -> str:
    """`text`, after an apostrophe if a spreadsheet would take it for a formula."""
    return "'" + text if _FORMULA.match(text) else text


def unguard_cell(cell: str) -> str:
    """The inverse of `guard_cell`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
