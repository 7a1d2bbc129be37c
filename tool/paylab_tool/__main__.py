import gc
import sys

# It starts once for every case, and the collector would spend a fifth of that time on modules that never go away.
gc.disable()
from pydantic import BaseModel  # noqa: E402

# The SDK has hundreds of models, of which a tool uses a few. Building them all would be a third of its start.
BaseModel.model_config["defer_build"] = True
# Where `rich` happens to be installed, the SDK imports it only to colour the log.
sys.modules["rich"] = None  # type: ignore[assignment]
from paylab_tool.cli import main  # noqa: E402

gc.freeze()
gc.enable()
sys.exit(main(sys.argv[1:]))
