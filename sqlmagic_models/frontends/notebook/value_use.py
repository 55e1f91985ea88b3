"""What becomes of a line magic's value, which decides who shows it.

The cell's text cannot tell: a magic may be in a function, a loop or `%%time`, or written twice.
"""

import dis
import enum
import inspect


class ValueUse(enum.Enum):
    KEPT = enum.auto()  # assigned, returned or passed on
    DISPLAYED = enum.auto()  # the value of its cell
    DROPPED = enum.auto()  # any other statement of its own


def use_of_value() -> ValueUse:
    """From the step that the code which called the running magic takes next."""
    frame = inspect.currentframe()
    while frame and frame.f_code.co_name != "run_line_magic":
        frame = frame.f_back
    while frame and frame.f_code.co_name == "run_line_magic":  # a shell may wrap IPython's own
        frame = frame.f_back
    if frame is None:
        return ValueUse.KEPT
    step = next(each for each in dis.get_instructions(frame.f_code) if each.offset > frame.f_lasti)
    if step.opname == "POP_TOP":
        return ValueUse.DROPPED
    is_printed = step.argrepr == "INTRINSIC_PRINT"
    # `%time` evaluates its last expression, and makes that its own value.
    is_evaluated = step.opname == "RETURN_VALUE" and frame.f_code.co_name == "<module>"
    return ValueUse.DISPLAYED if is_printed or is_evaluated else ValueUse.KEPT
