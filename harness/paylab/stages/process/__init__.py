"""The runtime that needs no containers: every part of a case is a local process on loopback.

    harness --> fork server --> provider, proxy, builtin target   (hosted.py)
                            --> sandbox: namespaces and relays    (sandbox.py)
                            --> keeper --> a user's command       (keeper.py)

`runtime`, `stage`, `backstage`, `client`, `ports` and `environment` run in the harness; the rest runs in
the other processes.
"""
