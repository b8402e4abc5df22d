// Keeps a page fresh: when the log grows it is fetched again, and its `data-live` parts are patched where they changed.
"use strict";

// How the server sent each part, before a reader opened anything in it.
const served = new WeakMap();
document.querySelectorAll("[data-live]").forEach((part) => served.set(part, part.outerHTML));

// The markup is the server's own, in which all recorded text is escaped.
async function fetchPage(address) {
  const response = await fetch(address);
  const text = await response.text();
  const page = new DOMParser().parseFromString(text, "text/html");
  // What was erased must not stay on screen, and a dashboard that has restarted has a new token.
  if (response.status === 404 || response.status === 403) location.reload();
  if (response.status === 400 && document.getElementById("results")) return withProblem(page);
  if (!response.ok) throw new Error(problemIn(page));
  showConnection();
  return page;
}

const problemIn = (page) => (page.getElementById("problem") ?? page.body).textContent;

// If a filter cannot be used, the error replaces the results, which belong to the previous filter.
function withProblem(page) {
  const results = Object.assign(page.createElement("div"), { id: "results", role: "alert" });
  results.toggleAttribute("data-live");
  results.append(page.getElementById("problem").closest(".empty"));
  page.body.replaceChildren(results);
  page.body.dataset.version = announced ?? document.body.dataset.version;
  return page;
}

function showConnection(problem) {
  const sign = document.getElementById("connection");
  sign.className = problem ? "lost" : "";
  const stopped = "Not connected. Is hookledger ui still running?";
  const words = !problem ? "Live" : problem instanceof Error && !(problem instanceof TypeError) ? problem.message : stopped;
  if (sign.textContent !== words) sign.textContent = words;
}

// Wraps a task so that it never overlaps itself, and runs once more if it was asked for meanwhile.
function oneAtATime(task) {
  let running = false;
  let wanted = false;
  return async () => {
    wanted = true;
    if (running) return;
    running = true;
    while (wanted) {
      wanted = false;
      await task().catch(showConnection);
    }
    running = false;
  };
}

// Only the nodes that differ are touched, so the others keep their scrolling, focus and selected text.
function patchPart(old, fresh) {
  old.removeAttribute("aria-busy");
  if (served.get(old) === fresh.outerHTML || old === document.activeElement) return;
  served.set(old, fresh.outerHTML);
  Idiomorph.morph(old, fresh, { callbacks: { beforeAttributeUpdated: (name) => name !== "open" } });
}

// Returns what puts the focus back on its row, which may by then be another element, or be in another part.
function rememberFocus() {
  const nameOf = (element) => element.dataset.row || element.getAttribute("href") || element.textContent;
  const old = document.activeElement;
  if (!old.matches("main a, main summary")) return () => {};
  const name = nameOf(old);
  const alike = () => [...document.querySelectorAll("main a, main summary")].filter((element) => nameOf(element) === name);
  const place = alike().indexOf(old);
  return () => (old === document.activeElement && nameOf(old) === name) || alike()[place]?.focus({ preventScroll: true });
}

const refresh = oneAtATime(async () => {
  const address = location.href;
  const page = await fetchPage(address);
  // A filter changed meanwhile, and another refresh is on its way. In a replay only the chosen step can have changed.
  if (address !== location.href && document.querySelector("form")) return;
  // Such as a page that was empty, and now has something to show.
  if ([...page.querySelectorAll("[data-live]")].some((part) => !document.getElementById(part.id))) return location.reload();
  const restoreFocus = rememberFocus();
  document.title = page.title;
  document.body.dataset.version = page.body.dataset.version;
  for (const old of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(old.id);
    if (fresh) patchPart(old, fresh);
  }
  restoreFocus();
  document.dispatchEvent(new Event("refreshed"));
});

// While an agent is busy the log grows all the time. Resting for twice as long as a refresh took leaves it the machine.
let announced;
const followChanges = oneAtATime(async () => {
  if (announced === document.body.dataset.version) return;
  const began = performance.now();
  await refresh();
  await new Promise((wake) => setTimeout(wake, 2 * (performance.now() - began)));
});

// A browser keeps only six connections to a server, so a hidden tab gives up its stream.
let changes;
function listen() {
  changes?.close();
  if (document.hidden || !document.body.dataset.changes) return;
  changes = new EventSource(document.body.dataset.changes);
  changes.onopen = () => showConnection();
  // The browser tries again by itself, unless the server answered with a refusal.
  changes.onerror = (event) => (event.target.readyState === EventSource.CLOSED ? refresh() : showConnection(event));
  changes.onmessage = (event) => {
    announced = event.data;
    followChanges();
  };
}
document.addEventListener("visibilitychange", listen);
listen();

// Waiting times grow, and sessions die, without any event. A hidden tab's title still counts those who wait.
if (document.getElementById("now")) setInterval(refresh, 10000);
