import sys

from paylab_proxy.cli import main

main(sys.argv[1:])
