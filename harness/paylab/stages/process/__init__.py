"""The runtime that needs no containers: every part of a case is a local process on loopback.

    harness --> fork server --> provider, proxy, builtin target   (service.py)
                            --> sandbox: namespaces and relays    (sandbox.py)
                            --> supervisor --> a user's command       (supervisor.py)

`runtime`, `stage`, `background`, `client`, `ports` and `environment` run in the harness; the rest runs in
the other processes.
"""
