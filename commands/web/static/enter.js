// Runs on the page that refuses a link from an earlier run. A browser that holds a pass trades it for today's token.
"use strict";

fetch("/token", { headers: { "Hookledger-Pass": localStorage.getItem("pass") ?? "" } }).then(async (reply) => {
  if (!reply.ok) return;
  const address = new URL(location.href);
  address.searchParams.set("token", await reply.text());
  location.replace(address);
});
