// Keeps a page current, and adds keys and the action dialog. Every page can be read without it.

const PULSE_MS = 300;
const LOG_MS = 1000;
const HAND_EDIT_MS = 5000; // A hand edit reopens a gate without touching the ledger.

const { base } = document.body.dataset;
const one = (selector, within = document) => within.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const app = one("#app");

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

let toastTimer;
function toast(text) {
  Object.assign(one("#toast"), { textContent: text, hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (one("#toast").hidden = true), 3000);
}

// Live updates

/** Make `old` like `fresh`, keeping the focus, the scroll, typed text and what is unfolded. */
function morph(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) return void (old.nodeValue = fresh.nodeValue);
  const follows = old.matches(".log") && old.scrollHeight - old.scrollTop - old.clientHeight < 8;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (name === "open") continue;
    if (fresh.hasAttribute(name)) old.setAttribute(name, fresh.getAttribute(name));
    else old.removeAttribute(name);
  }
  const wanted = new Set([...fresh.children].map((child) => child.id));
  for (const child of [...old.children]) if (child.id && !wanted.has(child.id)) child.remove();
  const named = new Map([...old.children].map((child) => [child.id, child]));
  let cursor = old.firstChild;
  for (const child of [...fresh.childNodes]) {
    const isAlike = cursor?.nodeName === child.nodeName && !cursor.id;
    const match = child.id ? named.get(child.id) : isAlike && cursor;
    if (!match) {
      old.insertBefore(child, cursor);
      continue;
    }
    while (cursor && cursor !== match && !cursor.id) cursor = removed(cursor);
    if (cursor === match) cursor = cursor.nextSibling;
    else old.insertBefore(match, cursor);
    morph(match, child);
  }
  while (cursor) cursor = removed(cursor);
  if (follows) old.scrollTop = old.scrollHeight;
}

function removed(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}

let refreshedAt = performance.now();
let latestRefresh = 0;
async function refresh() {
  const own = ++latestRefresh;
  const html = await (await fetch(location.href)).text();
  const fresh = one("#app", new DOMParser().parseFromString(html, "text/html"));
  if (!fresh) throw new Error(html);
  if (own !== latestRefresh) return;
  const row = document.activeElement.closest("[data-row]");
  const place = all("[data-row]").indexOf(row);
  morph(app, fresh);
  if (row && !row.isConnected) focusRow(place);
  refreshedAt = performance.now();
}

async function watch() {
  try {
    if (!document.hidden && !("settled" in app.dataset)) {
      const pulse = await (await fetch(`${base}pulse?study=${app.dataset.study}`)).text();
      const wait = "behind" in app.dataset ? 0 : "ticking" in app.dataset ? LOG_MS : HAND_EDIT_MS;
      if (pulse !== app.dataset.pulse || performance.now() - refreshedAt > wait) await refresh();
    }
  } catch {
    toast("The console does not answer, so this page may be out of date.");
  }
  setTimeout(watch, PULSE_MS);
}

// Actions

const dialog = one("#action");
const form = one("form", dialog);
const submit = one("[type=submit]", form);
const lastReasons = new Map();
let action, previewTimer;

function begin(button) {
  const { action: id, label, reason } = button.dataset;
  const study = button.closest("[data-study]");
  const item = button.closest("[data-target]");
  const isScreening = id.startsWith("screen.");
  const selected = isScreening ? all("[data-target]:has(:checked)", study) : [];
  const items = selected.length ? selected : item ? [item] : [];
  action = { id, label, study: study.dataset.study, target: items.map((it) => it.dataset.target) };
  form.reset();
  one("#action-title").textContent = items.length > 1 ? `${label} ${items.length} papers` : label;
  one("#reason-field").hidden = !reason;
  one("#reason-field span").textContent =
    id === "decision.record" ? "Your answer" : `Reason (${reason})`;
  one("#pr-field").hidden = !("pr" in button.dataset);
  form.reason.required = reason === "required";
  form.pr.required = "pr" in button.dataset;
  form.reason.value = (isScreening && lastReasons.get(id)) || "";
  showPreview(null);
  dialog.showModal();
  if (reason) form.reason.select();
  else submit.focus();
  preview();
}

async function post(confirm) {
  const body = { action: action.id, target: action.target, confirm };
  for (const name of ["reason", "pr"]) if (form[name].value) body[name] = form[name].value;
  try {
    const reply = await fetch(`${base}${action.study}/act`, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(body),
    });
    return await reply.json();
  } catch {
    return { issues: [{ message: "The console did not answer.", hint: "Is `ares ui` running?" }] };
  }
}

let latestPreview = 0;
async function preview() {
  clearTimeout(previewTimer);
  if (!form.checkValidity()) return;
  const own = ++latestPreview;
  const answer = await post();
  if (own === latestPreview) showPreview(answer);
}

/** Only a preview that is on the screen can be confirmed. */
function showPreview(answer) {
  latestPreview++;
  action.fingerprint = answer?.fingerprint;
  submit.textContent = action.fingerprint ? `Confirm: ${action.label.toLowerCase()}` : "Preview";
  one("#fingerprint").textContent = action.fingerprint?.slice(0, 12) ?? "";
  one("#preview").replaceChildren(
    ...(answer?.issues ?? []).map((it) => element("p", "down", `${it.message} ${it.hint}`)),
    ...(answer?.preview ?? []).map((line) => element("p", "", visible(line))),
    ...(answer?.changes ?? []).flatMap(changeElements),
  );
}

function changeElements({ path, change, diff }) {
  const kinds = { "+": "added", "-": "removed", "@": "place" };
  const lines = diff?.split("\n").map((it) => element("span", kinds[it[0]] ?? "", visible(it)));
  const heading = element("p", "mono", visible(`${path} (${change})`));
  if (!lines) return [heading];
  const block = element("pre", "diff");
  for (const line of lines) block.append(line);
  return [heading, block];
}

/** These characters would reorder the text that a person is asked to approve. */
const visible = (text) =>
  text.replace(/[\u202a-\u202e\u2066-\u2069]/g, (it) => `\\u${it.charCodeAt(0).toString(16)}`);

form.addEventListener("input", () => {
  showPreview(null);
  clearTimeout(previewTimer);
  previewTimer = setTimeout(preview, 200);
});

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (submit.disabled) return;
  if (!action.fingerprint) return preview();
  submit.disabled = true;
  const answer = await post(action.fingerprint);
  submit.disabled = false;
  if (!answer.done) return showPreview(answer);
  lastReasons.set(action.id, form.reason.value);
  dialog.close();
  toast(answer.message);
  await refresh();
});

// Keys and clicks

function focusRow(place) {
  const rows = all("[data-row]");
  const row = rows[Math.max(0, Math.min(place, rows.length - 1))];
  (row?.matches("tr") ? one("a", row) : row)?.focus();
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  // A held Enter would confirm a preview before anyone had seen it.
  if (dialog.open && key === "Enter" && event.repeat) return event.preventDefault();
  if (event.ctrlKey || event.metaKey || event.altKey || one("dialog[open]")) return;
  if (target.matches("input:not([type=checkbox]), select")) return;
  const row = target.closest("[data-row]");
  const rows = all("[data-row]").filter((it) => !it.matches("tr") || one("a", it));
  const pressed = (selector, within) => one(`[${selector}="${CSS.escape(key)}"]`, within);
  if (key === "j" || key === "k") {
    const next = rows[rows.indexOf(row) + (key === "j" ? 1 : -1)];
    if (next) focusRow(all("[data-row]").indexOf(next));
  } else if (key === "/") one("[type=search]")?.focus();
  else if (key === "?") one("#keys").showModal();
  else if (key === " " && target === row) one("[type=checkbox]", row)?.click();
  else if (key === "Enter" && target === row) one("a, summary", row)?.click();
  else if (row && pressed("data-press", row)) begin(pressed("data-press", row));
  else if (pressed("data-key")) pressed("data-key").click();
  else return;
  event.preventDefault();
});

function setTheme(theme) {
  document.documentElement.dataset.theme = localStorage.theme = theme;
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (button?.dataset.action) begin(button);
  else if (button?.dataset.open) one(`#${button.dataset.open}`).showModal();
  else if (button?.matches("[data-close]")) button.closest("dialog").close();
  else if (button?.matches("[data-theme]")) {
    const isDark = matchMedia("(prefers-color-scheme: dark)").matches;
    setTheme((localStorage.theme ?? (isDark ? "dark" : "light")) === "dark" ? "light" : "dark");
  }
});

document.addEventListener("change", ({ target }) => {
  if (target.matches(".filters select, .filters [type=range]")) target.form.requestSubmit();
});

if (localStorage.theme) setTheme(localStorage.theme);
for (const log of all(".log")) log.scrollTop = log.scrollHeight;
watch();
