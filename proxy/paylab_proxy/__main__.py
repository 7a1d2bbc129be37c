import gc
import sys

# It starts once for every case, and the collector would only search modules that never go away.
gc.disable()
from paylab_proxy.cli import main  # noqa: E402

gc.freeze()
gc.enable()
main(sys.argv[1:])
