// Filters apply as they change, and the address follows, so that every view has a link.
"use strict";

const filters = document.querySelector("form.filters");
let pause;

// A date is not valid while it is still being typed, and until then its last value holds.
function putFiltersInAddress() {
  const [values, before] = [new FormData(filters), new URLSearchParams(location.search)];
  for (const field of filters.querySelectorAll("input:invalid")) values.set(field.name, before.get(field.name) ?? "");
  history.replaceState(null, "", `?${new URLSearchParams([...values].filter(([, value]) => value))}`);
}

function applyFilters() {
  clearTimeout(pause);
  const address = location.href;
  putFiltersInAddress();
  if (address !== location.href) document.getElementById("results")?.setAttribute("aria-busy", true);
  refresh();
}

// What the server chose by default, such as the latest project, must not be chosen afresh at each refresh.
if (filters?.hasAttribute("data-pinned")) putFiltersInAddress();

filters?.addEventListener("input", (event) => {
  clearTimeout(pause);
  pause = setTimeout(applyFilters, event.target.matches("select") ? 0 : 200);
});
filters?.addEventListener("submit", (event) => {
  event.preventDefault();
  applyFilters();
});

// Such a link asks for something once. Were it the page's address, every refresh would ask again.
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-in-place]");
  if (!link) return;
  event.preventDefault();
  fetchPage(link.href).then(refresh, showConnection);
});
