// Keeps a page current. A socket, named by `data-socket`, only says that something changed. The page then reads itself
// again and renews the children of each `data-live` element, so a lost message or connection loses nothing.

const FINISHED = 1000;
const sockets = new Map(); // by path
const drafts = new Map(); // a model's text so far, by path
let reading = false, stale = false;

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const pause = (ms) => new Promise((done) => setTimeout(done, ms));
const holder = (path) => all("[data-socket]").find((each) => each.dataset.socket === path);

function renew(region, fresh) {
  const opened = new Set(all("details[open]", region).map((each) => each.id));
  for (const each of all("details", fresh)) each.open = opened.has(each.id);
  const scrolled = region.querySelector(".flow-canvas")?.scrollLeft;
  const old = new Map([...region.children].filter((each) => each.id).map((each) => [each.id, each]));
  // An unchanged stamp keeps the element itself, and with it whatever is being typed there.
  const wanted = [...fresh.childNodes].map((each) => {
    const twin = old.get(each.id);
    old.delete(each.id);
    return twin?.dataset.stamp !== undefined && twin.dataset.stamp === each.dataset.stamp ? twin : each;
  });
  // In a queue, a card that someone else decided stays in place: the next must not slide under the pointer.
  const gone = "steady" in region.dataset ? [...old.values()].filter((each) => "stamp" in each.dataset) : [];
  for (const each of gone.reverse()) {
    each.inert = true;
    const next = wanted.findIndex((other) => other.id > each.id); // ids sort by age
    wanted.splice(next < 0 ? wanted.findLastIndex((other) => other.id) + 1 : next, 0, each);
  }
  const keep = new Set(wanted);
  for (const each of [...region.childNodes]) if (!keep.has(each)) each.remove();
  wanted.forEach((each, index) => region.childNodes[index] === each || region.insertBefore(each, region.childNodes[index]));
  if (scrolled) region.querySelector(".flow-canvas")?.scrollTo(scrolled, 0);
  for (const name of ["socket", "after"]) {
    if (name in fresh.dataset) region.dataset[name] = fresh.dataset[name];
    else delete region.dataset[name];
  }
}

function paint() {
  for (const element of all("[data-draft]")) {
    const draft = drafts.get(element.dataset.draft);
    element.textContent = draft?.call > Number(element.dataset.settled) ? draft.text : "";
  }
  document.dispatchEvent(new Event("live:changed"));
}

async function readAgain() {
  const response = await fetch(location.href);
  if (response.status >= 500) throw new Error(response.statusText);
  if (!response.ok || response.redirected) return location.assign(location.pathname + location.search); // access has ended
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const region of all("[data-live]")) {
    const fresh = page.getElementById(region.id);
    if (fresh) renew(region, fresh);
  }
  paint();
  connectAll();
  document.dispatchEvent(new Event("htmx:afterSettle")); // as after any other swap
}

async function refresh() {
  stale = true;
  if (reading) return;
  reading = true;
  while (stale && !document.hidden) {
    stale = false;
    const began = performance.now();
    try {
      await readAgain();
      await pause(Math.max(150, 2 * (performance.now() - began))); // a long trace is read less often
    } catch {
      stale = true;
      await pause(3000);
    }
  }
  reading = false;
}

function receive(path, message) {
  if (message.type === "changed") {
    if (!(message.seq <= Number(holder(path)?.dataset.after))) refresh();
    return;
  }
  const draft = drafts.get(path);
  if (message.type === "reset") drafts.delete(path);
  else drafts.set(path, { call: message.call, text: (draft?.call === message.call ? draft.text : "") + message.text });
  paint();
}

function connect(path, failures = 0) {
  const element = holder(path);
  if (!element) return void sockets.delete(path);
  const socket = new WebSocket(`${location.origin.replace("http", "ws")}${path}?after=${element.dataset.after ?? 0}`);
  sockets.set(path, socket);
  socket.onopen = () => {
    failures = 0;
    drafts.delete(path); // the text is sent again from its start
  };
  socket.onmessage = ({ data }) => receive(path, JSON.parse(data));
  socket.onclose = async ({ code }) => {
    await pause(code === FINISHED ? 1000 : Math.min(500 * 2 ** failures, 10000) * (0.5 + Math.random()));
    if (holder(path)) await refresh();
    connect(path, failures + 1);
  };
}

function connectAll() {
  for (const { dataset } of all("[data-socket]")) if (!sockets.has(dataset.socket)) connect(dataset.socket);
  for (const [path, socket] of sockets) if (!holder(path) && socket.readyState === WebSocket.OPEN) socket.close();
}

document.addEventListener("visibilitychange", () => stale && refresh());
connectAll();
