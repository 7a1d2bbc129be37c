"""The likely cause of a violation, read from the trace. It explains a verdict and never decides one."""

from paylab.checks.causes import money, state

CAUSES = money.CAUSES | state.CAUSES
