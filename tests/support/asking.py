"""Configs for servers/asking.py and servers/asking.cjs."""

from support.targets import node_modules, server


def _asking(command, quirks, env, tool="pay", http=False, elicitation=None, **settings):
    config = server(*command, *quirks, *["{port}"] * http, env=env, repeat_baseline=False, **settings)
    config["outcomes"].append({"json": {"status": "stopped"}, "outcome": "failed"})
    config["charge"] |= {"tool": tool} | ({} if elicitation is None else {"elicitation": elicitation})
    return config | ({"transport": "http"} if http else {})


def python(*quirks, **settings):
    return _asking(["python", "asking.py"], quirks, {}, **settings)


def node(*quirks, **settings):
    return _asking(["node", "asking.cjs"], quirks, {"NODE_PATH": str(node_modules("stripe-mcp"))}, **settings)


def methods(done, target, scenario):
    return {event["message"].get("method") for event in done.events(target, scenario, "mcp.message")}
