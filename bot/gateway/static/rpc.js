// The one socket to the daemon. It reconnects by itself.
//
// A frozen daemon or a cut cable closes nothing, so the socket is pinged and given up when silent.

export const [LIVE, STARTING, RECONNECTING] = ["Live", "Starting", "Reconnecting"];
export const PATIENCE_MS = 8000;
const PING_MS = 3000;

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
  let timer = setTimeout(giveUp, PATIENCE_MS);

  function heard() {
    clearTimeout(timer);
    timer = setTimeout(() => {
      timer = setTimeout(giveUp, PATIENCE_MS);
      call("daemon/ping").catch(() => {}); // any answer will do, and no answer is handled above
    }, PING_MS);
  }

  async function giveUp() {
    clearTimeout(timer);
    socket.onopen = socket.onmessage = socket.onclose = null;
    socket.close();
    for (const { reject } of pending.values()) {
      reject(new Offline("The connection was lost before the daemon answered. It may still act."));
    }
    pending.clear();
    // A socket does not tell why it was refused, but a plain request does.
    const status = await fetch("/rpc", { signal: AbortSignal.timeout(1500) })
      .then((response) => response.status, () => 0);
    if (status === 401) return location.reload();
    onState(status === 503 ? STARTING : RECONNECTING);
    setTimeout(connect, pause, onState, onUpdate, Math.min(pause * 2, 4000));
  }

  socket.onopen = () => {
    pause = 500;
    heard();
    onState(LIVE);
  };
  socket.onmessage = ({ data }) => {
    heard();
    const { id, params, result, error } = JSON.parse(data);
    if (params) return onUpdate(params);
    if (error) pending.get(id)?.reject(Object.assign(new Error(error.message), { code: error.code }));
    else pending.get(id)?.resolve(result);
    pending.delete(id);
  };
  socket.onclose = giveUp;
}
