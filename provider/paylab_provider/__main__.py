import sys

from paylab_provider.cli import main

main(sys.argv[1:])
