// Lets this browser open links from earlier runs. Its pass is a key that scripts can sign with but cannot read, so
// another server that is later given this port cannot carry it off.
"use strict";

const HMAC = { name: "HMAC", hash: "SHA-256" };
const asBytes = (text) => new TextEncoder().encode(text);

function withPasses(act) {
  return new Promise((resolve) => {
    const opening = indexedDB.open("hookledger");
    opening.onupgradeneeded = () => opening.result.createObjectStore("passes");
    opening.onsuccess = () => {
      const request = act(opening.result.transaction("passes", "readwrite").objectStore("passes"));
      request.onsuccess = () => resolve(request.result);
    };
  });
}

function addressWith(token) {
  const address = new URL(location.href);
  address.searchParams.set("token", token);
  return address;
}

// The link that `ui` printed gives the pass. The address then takes the token that is safe to copy.
async function takePass(printedToken, pageToken) {
  history.replaceState(null, "", addressWith(pageToken));
  const reply = await fetch(`/pass?token=${printedToken}`);
  const secret = reply.ok && (await reply.text());
  if (!secret) return;
  const pass = await crypto.subtle.importKey("raw", asBytes(secret), HMAC, false, ["sign"]);
  await withPasses((passes) => passes.put(pass, "pass"));
  document.documentElement.toggleAttribute("data-has-pass", true);
}

// On the page that refuses an old link, signing this run's challenge earns this run's token.
async function showPass(challenge) {
  const pass = await withPasses((passes) => passes.get("pass"));
  if (!pass) return;
  const signature = new Uint8Array(await crypto.subtle.sign(HMAC, pass, asBytes(challenge)));
  const reply = await fetch("/token", { headers: { "Hookledger-Signature": btoa(String.fromCharCode(...signature)) } });
  if (reply.ok) location.replace(addressWith(await reply.text()));
}

{
  const { challenge, token } = document.currentScript.dataset;
  const openedWith = new URL(location.href).searchParams.get("token");
  if (challenge) showPass(challenge);
  else if (openedWith !== token) takePass(openedWith, token);
}
