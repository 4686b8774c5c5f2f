// Loaded before OpenClaw, so that nothing in it reaches past this machine.
const net = require("node:net");

const connect = net.Socket.prototype.connect;
net.Socket.prototype.connect = function (...given) {
  const [first, second] = Array.isArray(given[0]) ? given[0] : given;
  const host = typeof first === "object" ? first.host : second;
  if (typeof host === "string" && !["127.0.0.1", "::1", "localhost"].includes(host)) {
    console.error(`The check refused a connection to ${host}`);
    process.nextTick(() => this.destroy(new Error("the check allows only loopback")));
    return this;
  }
  return connect.apply(this, given);
};
