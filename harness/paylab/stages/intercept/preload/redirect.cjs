// Runs at the start of a Node target whose intercepted hosts cannot be led to the proxy by name.
"use strict";

const net = require("net");

const HTTPS_PORT = 443;
const hosts = process.env.PAYLAB_REDIRECT_HOSTS.split(",");
const tlsPort = Number(process.env.PAYLAB_REDIRECT_PORT);
const connect = net.Socket.prototype.connect;

// TLS keeps its own copy of the options, so it still checks the certificate against the real name.
function led(options) {
  const host = String(options?.host).toLowerCase().replace(/\.$/, "");
  if (!hosts.includes(host)) return options;
  return { ...options, host: "127.0.0.1", port: Number(options.port) === HTTPS_PORT ? tlsPort : options.port };
}

net.Socket.prototype.connect = function (...args) {
  // net.connect() hands over its arguments as one array.
  const given = Array.isArray(args[0]) ? args[0] : args;
  if (typeof given[1] === "string") given.splice(0, 2, { port: given[0], host: given[1] });
  given[0] = led(given[0]);
  return connect.apply(this, args);
};

// Bun and Deno may load this file too, but their own `fetch` does not go through `net`.
if (process.env.PAYLAB_PRELOAD_NOTES && !process.versions.bun && !process.versions.deno) {
  try {
    require("fs").appendFileSync(process.env.PAYLAB_PRELOAD_NOTES, `${process.pid} ${process.argv[1] ?? ""}\n`);
  } catch {
    // With no note the lab refuses the target, and says why.
  }
}
