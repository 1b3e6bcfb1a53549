// Stands in for agent-console: it loads a registered plugin and answers calls, one JSON line each.
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";

const [module, home] = process.argv.slice(2);
const plugin = (await import(pathToFileURL(module))).default;
const provider = await plugin.open({ home, log() {} });

/** What a panel gives the host's kit, as plain data. */
async function draw(panel, params) {
  const kit = new Proxy({}, { get: (_, name) => (...given) => ({ [name]: given }) });
  const ui = new Proxy(kit, { get: (_, name) => (name === "rows" ? (all, one) => all.map(one) : kit[name]) });
  let drawn;
  const host = {
    ui,
    mount: { replaceChildren: (child) => (drawn = child) },
    snapshot: (extra) => provider.snapshot({ panel, after: 0, ...extra }),
    onSnapshot() {},
  };
  const source = `data:text/javascript,${encodeURIComponent(provider.assets.js)}`;
  await (await import(source)).default(host).show(panel, params);
  return drawn;
}

async function asset(input) {
  const found = await provider.asset(input);
  return found && { ...found, bytes: new TextDecoder().decode(found.bytes) };
}

const calls = { ...provider, asset, draw, manifest: () => plugin.manifest };
for await (const line of createInterface({ input: process.stdin })) {
  const [name, ...given] = JSON.parse(line);
  console.log(JSON.stringify(await calls[name](...given)));
}
