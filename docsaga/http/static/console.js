// Clicks, the picture viewer and the keyboard.

import { ACTIONS, act } from "./actions.js";
import { refresh } from "./live.js";
import { driveReplay } from "./replay.js";
import { request, troubleOf } from "./request.js";
import { toast } from "./toast.js";
import { takeUploads } from "./uploads.js";

const MAX_PINNED_SHARE = 0.25; // Of the window's height.
const byId = (id) => document.getElementById(id);

function view(address) {
  const viewer = byId("viewer");
  viewer.querySelector("img").src = viewer.querySelector("a").href = address;
  viewer.querySelector("span").textContent = address.split("/").pop();
  viewer.showModal();
}

function showInPlace(link) {
  const address = new URL(link.href);
  const version = new URLSearchParams(location.search).get("at");
  if (version) address.searchParams.set("at", version);
  refresh({ address });
}

// The link leads to a page that says why.
function replaceBroken(picture) {
  const link = picture.closest("a") ?? Object.assign(document.createElement("a"), { href: picture.src });
  const text = Object.assign(document.createElement("span"), { className: "blank", textContent: "Not available" });
  delete link.dataset.picture;
  link.dataset.broken = "";
  if (link.contains(picture)) return picture.replaceWith(text);
  link.textContent = `${picture.alt || picture.src.split("/").pop()}: ${text.textContent}`;
  picture.replaceWith(link);
}

async function signOut() {
  const response = await request("/session", { method: "DELETE" });
  response?.ok || response?.status === 401 ? location.reload() : toast(`You are still signed in. ${troubleOf(response)}`);
}

// A tall header would cover the rows that it is meant to explain.
function pinShortHeaders() {
  const headers = [...document.querySelectorAll(".prose thead")];
  const areShort = headers.map((header) => header.offsetHeight < innerHeight * MAX_PINNED_SHARE);
  headers.forEach((header, index) => header.classList.toggle("pinned", areShort[index]));
}

const CLICKS = {
  [ACTIONS]: act,
  "[data-picture]": (link) => view(link.href),
  ".prose img[src]": (picture) => view(picture.src),
  "[data-in-place]": showInPlace,
  "#sign-out": signOut,
};

addEventListener("click", (event) => {
  // By the second half of a double click, another button may be under the pointer.
  if (event.detail > 1 && event.target.closest("button")) return event.preventDefault();
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  for (const [selector, respond] of Object.entries(CLICKS)) {
    const target = event.target.closest(selector);
    if (target) {
      event.preventDefault();
      return respond(target);
    }
  }
});

addEventListener("keydown", (event) => {
  if (event.key === "/" && byId("search") && !event.target.matches("input, textarea")) {
    event.preventDefault();
    byId("search").select();
  }
});

addEventListener("error", ({ target }) => target.matches?.("#tab img[src]") && replaceBroken(target), true);
for (const picture of document.querySelectorAll("#tab img[src]")) {
  if (picture.complete) picture.decode().catch(() => replaceBroken(picture));
}

pinShortHeaders();
addEventListener("resize", pinShortHeaders);
document.addEventListener("swapped", pinShortHeaders);

if (location.hash.startsWith("#token=")) history.replaceState(null, "", location.pathname + location.search);
if (byId("drop")) takeUploads(byId("drop"));
if (byId("version")) driveReplay(byId("version"));
