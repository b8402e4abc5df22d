// Filters apply as they change, and the address follows, so that every view has a link.
"use strict";

const filters = document.querySelector("form.filters");
let pause;

function putFiltersInAddress() {
  const query = new URLSearchParams([...new FormData(filters)].filter(([, value]) => value));
  history.replaceState(null, "", `?${query}`);
}

function applyFilters() {
  clearTimeout(pause);
  // A date is not valid while its year is still being typed.
  if (!filters.checkValidity()) return;
  putFiltersInAddress();
  document.getElementById("results")?.setAttribute("aria-busy", true);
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
