import sys

from paylab_shop.cli import main

sys.exit(main(sys.argv[1:]))
