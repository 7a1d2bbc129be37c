import sys

from paylab_tool.cli import main

sys.exit(main(sys.argv[1:]))
