"""The runtime that needs no containers: every part of a case is a local process on loopback.

    harness --> fork server --> provider, proxy                        (service.py)
            |               --> sandbox: namespaces and relays         (sandbox.py)
            |               --> supervisor --> a target's command      (supervisor.py)
            --> preloader   --> supervisor --> a target with `preload` (preloader.py)

`runtime`, `stage`, `network`, `sidecars`, `client`, `preloading`, `ports`, `output`, `environment` and `isolation` run
in the harness. The rest runs in the other processes. A preloader is the target's own Python, so those modules need only
the standard library of Python 3.10.
"""
