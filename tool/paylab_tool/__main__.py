import gc
import sys

# It starts once for every case, and the collector would spend a fifth of that time on modules that never go away.
gc.disable()
from paylab_tool.cli import main  # noqa: E402

gc.freeze()
gc.enable()
sys.exit(main(sys.argv[1:]))
