"""How much a file may hold. `workspace.rows` has the limits on what a table holds."""

from workspace.errors import Refused

MB = 1_000_000
MAX_FILE = 50 * MB
# Of a workbook once unpacked: all of it, its shared texts, and each part that is read as a whole.
MAX_UNPACKED, MAX_TEXTS, MAX_PART = 400 * MB, 100 * MB, 10 * MB
MAX_PACKING = 100  # Real sheets shrink about tenfold.
MAX_LINES = 1_048_576  # A spreadsheet's, blank ones included.
MAX_CELLS = 20_000_000  # Empty ones included.

TOO_LARGE = f"A file to import holds at most {MAX_FILE // MB} MB. Split it, and import the parts in turn."


def check_size(size: int) -> None:
    if size > MAX_FILE:
        raise Refused(TOO_LARGE)
