// The one socket to the daemon. It reconnects by itself.

const pending = new Map();
let socket;
let lastId = 0;

export class Offline extends Error {}

export function call(method, params = {}) {
  return new Promise((resolve, reject) => {
    if (socket?.readyState !== WebSocket.OPEN) throw new Offline("Not connected to the daemon.");
    pending.set(++lastId, { resolve, reject });
    socket.send(JSON.stringify({ jsonrpc: "2.0", id: lastId, method, params }));
  });
}

export function connect(onState, onUpdate, pause = 500) {
  socket = new WebSocket(`${location.origin.replace("http", "ws")}/rpc`);
  socket.onopen = () => {
    pause = 500;
    onState("Live");
  };
  socket.onmessage = ({ data }) => {
    const { id, params, result, error } = JSON.parse(data);
    if (params) return onUpdate(params);
    if (error) pending.get(id)?.reject(new Error(error.message));
    else pending.get(id)?.resolve(result);
    pending.delete(id);
  };
  socket.onclose = async () => {
    for (const { reject } of pending.values()) reject(new Offline("The connection was lost."));
    pending.clear();
    // A socket does not tell why it was refused, but a plain request does.
    const status = await fetch("/rpc").then((response) => response.status, () => 0);
    if (status === 401) return location.reload();
    onState(status === 503 ? "Starting" : "Reconnecting");
    setTimeout(connect, pause, onState, onUpdate, Math.min(pause * 2, 8000));
  };
}
