// Moves through a replay. The dashboard holds a window of steps and fetches the rest; an exported file holds them all.
"use strict";

const WINDOW = 60;
const MOST_STEPS = 480;
const MOST_MARKED = 500;
const SOUGHT = { trouble: ["failure", "denial"], prompt: ["prompt"] };

const [scrubber, conversation, list, panel, why, find, matches] = ["scrubber", "conversation", "steps", "panel", "why", "find", "matches"].map(
  (id) => document.getElementById(id),
);
const exported = !document.body.dataset.changes;
const stepCount = () => Number(document.getElementById("about").dataset.count);
const indexOf = (step) => Number(step.dataset.step);

let held = { first: Number(list.dataset.first), end: Number(list.dataset.end) };
let wanted = Number(scrubber.value);
let chosen = null;
let unreached = false; // `wanted` lies outside the steps that are held
let stale = false; // the log has grown
let seeking = null;
let placedAt = 0; // how far the conversation was scrolled when this script last looked
let paused = false; // the reader is scrolling at or from the last step, so new steps are not followed
const isHeld = (index) => index >= held.first && index < held.end;

// Hookledger's bookkeeping has indexes but no rows, so an index stands for the last row at or before it.
function stepAt(index) {
  return [...list.children].findLast((step) => indexOf(step) <= index) ?? list.firstElementChild;
}

function scrollConversation(pixels) {
  conversation.scrollTop += pixels;
  placedAt = conversation.scrollTop;
}

function choose(step, scroll) {
  chosen?.removeAttribute("aria-current");
  chosen = step;
  if (!step) return;
  step.setAttribute("aria-current", "step");
  if (scroll) {
    const [row, frame] = [step, conversation].map((element) => element.getBoundingClientRect());
    const far = row.bottom < frame.top - 80 || row.top > frame.bottom + 80;
    const tall = row.height > frame.height - 80;
    if (tall || far) scrollConversation(row.top - frame.top - (tall ? 40 : (frame.height - row.height) / 2));
    else scrollConversation(Math.min(0, row.top - frame.top - 40) + Math.max(0, row.bottom - frame.bottom + 40));
  }
  const numbers = [indexOf(step) + 1, stepCount()].map((number) => number.toLocaleString("en"));
  const words = `Step ${numbers.join(" of ")} · position ${step.dataset.at} · ${step.querySelector(".time").title}`;
  document.getElementById("place").value = words;
  scrubber.setAttribute("aria-valuetext", words);
  rememberPlace();
}

// Browsers refuse too many changes of address in a row.
let remembering;
function rememberPlace() {
  clearTimeout(remembering);
  remembering = setTimeout(() => chosen && history.replaceState(null, "", chosen.querySelector(".time").href), 150);
}

function go(index, scroll = true) {
  wanted = Math.max(0, Math.min(index, stepCount() - 1));
  scrubber.value = wanted;
  if (scroll) paused = false;
  unreached = !isHeld(wanted);
  if (!unreached) choose(stepAt(wanted), scroll);
  if (!exported) return void sync();
  const parts = chosen?.dataset.parts.split(" ") ?? [];
  panel.replaceChildren(...parts.map((part) => document.getElementById(`part-${part}`).content.cloneNode(true)));
}

// The chosen step is always one that the reader can see, so that the keys and the address go on from there.
function followScrolling() {
  const isAtBottom = conversation.scrollHeight - conversation.scrollTop - conversation.clientHeight < 4;
  const last = list.lastElementChild;
  paused ||= conversation.scrollTop !== placedAt && !isAtBottom && (chosen === last || wanted === stepCount() - 1);
  placedAt = conversation.scrollTop;
  if (!chosen || !isHeld(wanted) || chosen !== stepAt(wanted)) return; // another step is on its way
  const frame = conversation.getBoundingClientRect();
  const isInView = (step, row = step.getBoundingClientRect()) => row.bottom > frame.top + 12 && row.top < frame.bottom - 12;
  if (isAtBottom && held.end >= stepCount() && (paused || !isInView(chosen))) {
    paused = false;
    go(indexOf(last), false);
  } else if (!isInView(chosen)) go(indexOf([...list.children].find((step) => isInView(step)) ?? last), false);
}

function move(rows) {
  if (!isHeld(wanted)) return go(wanted + rows);
  // Not from `chosen`, which lags while the panel is still on its way.
  const target = list.children[[...list.children].indexOf(stepAt(wanted)) + rows];
  go(target ? indexOf(target) : rows > 0 ? Math.max(wanted + rows, held.end) : Math.min(wanted + rows, held.first - 1));
}

function seek(sought, way) {
  if (!exported) {
    seeking = { [way]: sought, q: find.value };
    return void sync();
  }
  if (sought === "match") return seekInFile(way);
  const marked = [...list.children].filter((step) => SOUGHT[sought].includes(step.dataset.mark)).map(indexOf);
  go((way === "next" ? marked.find((index) => index > wanted) : marked.findLast((index) => index < wanted)) ?? wanted);
}

function seekInFile(way) {
  const words = soughtWords();
  const found = [...list.children].filter((step) => words.every((word) => step.textContent.toLowerCase().includes(word))).map(indexOf);
  const index = way === "next" ? (found.find((step) => step > wanted) ?? found[0]) : (found.findLast((step) => step < wanted) ?? found.at(-1));
  matches.value = found.length ? `${found.indexOf(index) + 1} of ${found.length}` : "No match";
  if (!found.length) return;
  go(index);
  showMatch();
}

const soughtWords = () => find.value.toLowerCase().split(/[\s"]+/).filter(Boolean);

// Marks the words in the chosen step, and brings the first into view. The markup stays as it was served.
function showMatch() {
  chosen.querySelector("details")?.toggleAttribute("open", true);
  choose(chosen, true);
  const pattern = new RegExp(soughtWords().map((word) => word.replace(/[^\p{L}\p{N}]/gu, ".")).join("|"), "giu");
  const texts = document.createTreeWalker(chosen.querySelector(".body"), NodeFilter.SHOW_TEXT);
  const ranges = [];
  for (let text; (text = texts.nextNode()); ) {
    for (const match of text.parentElement.checkVisibility() ? text.data.matchAll(pattern) : []) {
      const range = new Range();
      range.setStart(text, match.index);
      range.setEnd(text, match.index + match[0].length);
      if (ranges.push(range) >= MOST_MARKED) break;
    }
  }
  CSS.highlights?.set("found", new Highlight(...ranges));
  if (!ranges.length) return;
  for (const box of [ranges[0].startContainer.parentElement.closest("pre"), conversation].filter(Boolean)) {
    const [word, frame] = [ranges[0], box].map((part) => part.getBoundingClientRect());
    if (word.top < frame.top || word.bottom > frame.bottom) box.scrollTop += word.top - frame.top - frame.height / 2;
  }
}

function goToPosition(position, guess) {
  const alike = [...list.children].filter((step) => step.dataset.at === position);
  const step = alike.find((element) => element.dataset.step === guess) ?? alike[0];
  if (step) return go(indexOf(step));
  if (exported) return;
  seeking = { at: position };
  sync();
}

async function fetchPart(path, query, id) {
  const sessionAndToken = new URL(document.getElementById("about").dataset.address, location.href).search;
  return (await fetchPage(`${path}${sessionAndToken}&${new URLSearchParams(query)}`)).getElementById(id);
}

// Shows the steps from `first` to `end`. Unchanged rows stay as the reader left them, and where they were on screen.
async function hold(first, end) {
  const fresh = await fetchPart("/replay/steps", { first: Math.max(0, first), count: end - Math.max(0, first) }, "steps");
  const known = new Map([...list.children].map((step) => [served.get(step), step]));
  const steps = [...fresh.children].map((step) => known.get(step.outerHTML) ?? (served.set(step, step.outerHTML), step));
  if (isWhole()) steps.filter((step) => step.parentElement === fresh).forEach(foldMessages);
  const kept = new Set(steps);
  const top = conversation.getBoundingClientRect().top;
  const anchor = [...list.children].find((step) => kept.has(step) && step.getBoundingClientRect().bottom > top);
  const before = anchor?.getBoundingClientRect().top;
  [...list.children].forEach((step) => kept.has(step) || step.remove());
  steps.forEach((step, place) => list.children[place] === step || list.insertBefore(step, list.children[place] ?? null));
  if (anchor) scrollConversation(anchor.getBoundingClientRect().top - before);
  held = { first: Number(fresh.dataset.first), end: Number(fresh.dataset.end) };
}

// A step just past the edge extends the window, and any other replaces it.
function windowAround(index) {
  const first = Math.max(0, Math.min(index - WINDOW / 2, stepCount() - WINDOW));
  const joined = [Math.min(first, held.first), Math.max(first + WINDOW, held.end)];
  const adjoins = first <= held.end && first + WINDOW >= held.first && joined[1] - joined[0] <= MOST_STEPS;
  return adjoins ? joined : [first, first + WINDOW];
}

// A transcript can add earlier steps, and so move every later index. A step's position stays.
async function keepPlace() {
  const [step, before] = [chosen, wanted];
  const state = await fetchPart("/replay/state", { at: step.dataset.at, step: indexOf(step) }, "state");
  const shift = indexOf(state) - indexOf(step);
  if (!shift || wanted !== before) return false;
  scrubber.value = wanted += shift;
  held = { first: held.first && held.first + shift, end: held.end + shift };
  held.first = Math.max(held.first, held.end - MOST_STEPS);
  return true;
}

// Brings the window and the panel level with `wanted`. However fast the scrubber moves, one round is in flight.
async function catchUp() {
  const shifted = stale && !unreached && chosen?.isConnected && (await keepPlace());
  let isMatch = false;
  if (seeking) {
    const query = { step: wanted, ...seeking };
    seeking = null;
    panel.replaceChildren(await fetchPart("/replay/state", query, "state"));
    matches.value = panel.firstElementChild.dataset.matches;
    isMatch = /^\d/.test(matches.value);
    go(indexOf(panel.firstElementChild));
  }
  const [index, reload, moving] = [wanted, stale, unreached];
  stale = unreached = false;
  const range = moving ? windowAround(index) : [held.first, held.end];
  const outdated = reload || indexOf(panel.firstElementChild) !== index;
  panel.setAttribute("aria-busy", outdated);
  const [state] = await Promise.all([
    outdated && fetchPart("/replay/state", { step: index }, "state"),
    (moving || reload) && hold(...range),
  ]);
  if (state) panel.replaceChildren(state);
  panel.setAttribute("aria-busy", false);
  if ((moving || reload) && isHeld(wanted)) choose(stepAt(wanted), (moving || shifted) && !paused);
  if (paused) followScrolling();
  if (isMatch && wanted === index && chosen) showMatch();
  if (wanted !== index) unreached = !isHeld(wanted);
  else await fillEdges();
}

async function fillEdges() {
  const below = conversation.scrollHeight - conversation.scrollTop - conversation.clientHeight;
  const { first, end } = held;
  if (below < 200 && end < stepCount()) await hold(Math.max(first, end + WINDOW - MOST_STEPS), end + WINDOW);
  else if (conversation.scrollTop < 200 && first > 0) await hold(first - WINDOW, Math.min(end, first - WINDOW + MOST_STEPS));
  else return;
  if (!chosen?.isConnected && isHeld(wanted)) choose(stepAt(wanted), false);
}

const sync = exported ? null : oneAtATime(catchUp);

scrubber.addEventListener("input", () => go(Number(scrubber.value)));

find.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && find.value.trim()) seek("match", event.shiftKey ? "previous" : "next");
});
find.addEventListener("input", () => {
  matches.value = "";
  CSS.highlights?.clear();
});

conversation.addEventListener("scroll", followScrolling, { passive: true });
// The steps above the chosen one grow or shrink, and it stays where it is on the screen.
let topOfChosen;
whole.addEventListener("click", () => (topOfChosen = chosen?.getBoundingClientRect().top), { capture: true });
whole.addEventListener("click", () => {
  if (chosen) scrollConversation(chosen.getBoundingClientRect().top - Math.max(topOfChosen, conversation.offsetTop - chosen.offsetHeight + 40));
});
why.firstElementChild.addEventListener("click", (event) => event.currentTarget.focus());

function turnPage(way) {
  conversation.scrollIntoView({ block: "nearest" });
  conversation.scrollTop += way * 0.9 * conversation.clientHeight;
}

document.addEventListener("keydown", (event) => {
  if (!isShortcut(event)) return;
  const stride = event.shiftKey ? 10 : 1;
  const action = {
    ArrowLeft: () => move(-stride),
    ArrowRight: () => move(stride),
    ArrowUp: () => move(-stride),
    ArrowDown: () => move(stride),
    PageUp: () => turnPage(-1),
    PageDown: () => turnPage(1),
    Home: () => go(0),
    End: () => go(stepCount() - 1),
    o: () => chosen?.querySelector("details")?.toggleAttribute("open"),
  }[event.key];
  // With the focus in the panel, the vertical keys scroll it.
  if (!action || (panel.parentElement.contains(event.target) && /Up|Down/.test(event.key))) return;
  event.preventDefault();
  action();
});

document.addEventListener("click", (event) => {
  const target = event.target.closest("[data-go], [data-cite], [data-move], [data-seek], #copy, .step");
  if (!target || event.ctrlKey || event.metaKey || event.shiftKey) return;
  const { go: index, cite, move: rows, seek: sought, way } = target.dataset;
  if (target.matches(".step") && event.target.closest("a:not(.time)")) return; // it leads elsewhere
  if (event.target.closest("a")) event.preventDefault();
  if (cite) {
    goToPosition(cite);
    conversation.scrollIntoView({ block: "nearest" });
  } else if (index) go(Number(index));
  else if (rows) move(Number(rows));
  else if (sought) seek(sought, way);
  else if (target.id === "copy") copyLink(target);
  else go(indexOf(target), false);
});

async function copyLink(button) {
  const copied = navigator.clipboard?.writeText(chosen.querySelector(".time").href) ?? Promise.reject();
  button.textContent = await copied.then(() => "Copied", () => "Copy the address bar");
  setTimeout(() => (button.textContent = "Copy link"), 1500);
}

function followAddress() {
  const place = new URLSearchParams(location.hash.slice(1));
  goToPosition(place.get("at"), place.get("step"));
}

if (exported) {
  go(0);
  followAddress();
  window.addEventListener("hashchange", followAddress);
} else {
  for (const step of list.children) served.set(step, step.outerHTML);
  go(wanted);
  // It reads the whole session, so it is made only when it is opened.
  const tell = oneAtATime(async () => why.open && why.lastElementChild.replaceWith(await fetchPart("/replay/why", {}, "told")));
  why.addEventListener("toggle", tell);
  tell();
  conversation.addEventListener("scroll", sync, { passive: true });
  document.addEventListener("refreshed", () => {
    const wasAtLast = wanted === Number(scrubber.max) || (held.end > Number(scrubber.max) && chosen === list.lastElementChild);
    scrubber.max = stepCount() - 1;
    stale = true;
    if (wanted >= stepCount() || (wasAtLast && !paused && wanted < stepCount() - 1)) go(stepCount() - 1);
    else sync();
  });
}
