"""The error for faults that the user can mend, and its wording; and the end of a paused job."""

import difflib
from collections.abc import Collection, Sequence


class InputError(ValueError):
    """Bad data or settings. The message is one line; commands print it without a traceback."""


class Paused(SystemExit):
    """A signal or the time budget ended the work, which can be resumed. The exit status is 0."""


def unknown_choice(kind: str, name: str, choices: Collection[str]) -> InputError:
    """An error such as "unknown target 'lgp'; did you mean 'logp'? (choices: logp, sas)"."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    # A shell splits a name with spaces that is not in quotes.
    split = [choice for choice in by_lower_case if choice.startswith(f"{name.lower()} ")]
    nearest = split or difflib.get_close_matches(name.lower(), by_lower_case, n=1, cutoff=0.4)
    quoted = ", in quotes" if split else ""
    hint = f"; did you mean {by_lower_case[nearest[0]]!r}{quoted}?" if nearest else ""
    listed = ", ".join(list(choices)[:20]) + (", ..." if len(choices) > 20 else "")
    return InputError(f"unknown {kind} {name!r}{hint} (choices: {listed or 'none'})")


def one_line(error: object) -> str:
    """A library's message, for one of ours."""
    return " ".join(str(error).split())


def some(names: Sequence[str]) -> str:
    """The first three, for a message."""
    return ", ".join(names[:3]) + ", ..." * (len(names) > 3)
