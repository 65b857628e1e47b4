// All that a script is given. The engine has no way out: a request waits here until the host takes it.
(() => {
  const { parse, stringify } = JSON;
  const waiting = new Map();
  let requests = [], count = 0, ending = null;

  const request = (kind, name, value) => new Promise((resolve, reject) => {
    const written = stringify({ id: ++count, kind, name: String(name), value: value ?? null });
    waiting.set(count, { resolve, reject });
    requests.push(written);
  });
  const show = (value) => (typeof value === "string" ? value : stringify(value) ?? String(value));

  globalThis.text = (value) => void requests.push(stringify({ id: 0, kind: "text", name: "", value: show(value) }));
  globalThis.store = (key, value) => request("store", key, value);
  globalThis.load = (key) => request("load", key);
  globalThis.console = { log: (...values) => text(values.map(show).join(" ")) };
  globalThis.tools = new Proxy({}, {
    get: (_, name) => (name === "then" ? undefined : (given = {}) => request("tool", name, given)),
  });

  const AsyncFunction = (async () => {}).constructor;
  return (command, given) => {
    if (command === "start") {
      new AsyncFunction(given)().then(
        () => (ending = { error: null }),
        (error) => (ending = { error: error === null ? "out of memory" : String(error) }),
      );
    } else if (command === "settle") {
      for (const { id, value, error } of parse(given)) {
        const { resolve, reject } = waiting.get(id);
        waiting.delete(id);
        error === undefined ? resolve(value) : reject(new Error(error));
      }
    } else {
      const taken = requests;
      requests = [];
      return `{"requests":[${taken.join(",")}],"ending":${stringify(ending)}}`;
    }
  };
})()
