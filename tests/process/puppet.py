"""A target that runs the Python in each JSON line of stdin and answers with its last value."""

import json
import os
import socket
import sys


def main(argv):
    scope = {"argv": argv, "os": os, "socket": socket, "sys": sys}
    for line in sys.stdin:
        *statements, last = json.loads(line).split("; ")
        try:
            exec("\n".join(statements), scope)
            value = eval(last, scope)
        except OSError as error:
            value = type(error).__name__
        print(json.dumps(value, default=repr), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
