// The keyboard. An element with `data-key` answers to that key; j and k otherwise walk the rows.
"use strict";

function isShortcut(event) {
  const typing = event.target.matches("select, input:not([type=range])");
  return !typing && !event.ctrlKey && !event.metaKey && !event.altKey;
}

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && event.target.matches("input, select")) {
    event.preventDefault();
    event.target.blur();
  }
  if (!isShortcut(event)) return;
  const owner = [...document.querySelectorAll("[data-key]")].find((element) => element.dataset.key === event.key);
  if (owner) {
    event.preventDefault();
    if (owner.matches("input")) owner.select();
    else owner.click();
  } else if (event.key === "j" || event.key === "k") {
    const rows = [...document.querySelectorAll("[data-row]")];
    rows[Math.max(0, rows.indexOf(document.activeElement) + (event.key === "j" ? 1 : -1))]?.focus();
  }
});

for (const toggle of document.querySelectorAll("[aria-pressed]")) {
  toggle.addEventListener("click", () => toggle.setAttribute("aria-pressed", toggle.getAttribute("aria-pressed") !== "true"));
}

// "Whole outputs" opens the long messages too. The style sheet lifts the limit on the height of the rest.
const whole = document.getElementById("whole");
const isWhole = () => whole.getAttribute("aria-pressed") === "true";
function foldMessages(within) {
  for (const message of within.querySelectorAll("details.long")) message.open = isWhole();
}
whole?.addEventListener("click", () => foldMessages(document));
