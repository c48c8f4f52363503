// Keeps a page current: fetches it again, and swaps those of its [data-live] regions that have changed.
// It asks and does not stream, because a browser has only six connections to a server for all its tabs.

import { NO_ANSWER, request } from "./request.js";
import { toast } from "./toast.js";

const BUSY_MILLISECONDS = 700;
const QUIET_MILLISECONDS = 2500;
const UNITS = [["d", 86400], ["h", 3600], ["min", 60], ["s", 1]];

const regions = (root) => [...root.querySelectorAll("[data-live]")];
const asSent = new Map(regions(document).map((region) => [region.id, region.outerHTML]));
let latestLook = 0;
let timer;
let wanted; // An address that was asked for. It is the page's own only once it is shown.
let pressed = false;

export const parse = (html) => new DOMParser().parseFromString(html, "text/html");

export function swap(fresh) {
  const region = document.getElementById(fresh.id);
  if (!region || asSent.get(fresh.id) === fresh.outerHTML) return;
  asSent.set(fresh.id, fresh.outerHTML);
  const { id, href } = region.contains(document.activeElement) ? document.activeElement : {};
  region.replaceWith(fresh);
  const twin = id ? document.getElementById(id) : href && [...fresh.querySelectorAll("a")].find((a) => a.href === href);
  if (twin) twin.focus({ preventScroll: true });
  showTimes();
  document.dispatchEvent(new Event("swapped"));
}

export async function refresh({ routine = false, address } = {}) {
  clearTimeout(timer);
  wanted = address ?? wanted;
  routine &&= !wanted;
  const [look, search, startedAt] = [++latestLook, location.search, performance.now()];
  if (!document.hidden || !routine) {
    const offline = document.getElementById("offline");
    const version = routine && offline.hidden && document.querySelector("[data-version]")?.dataset.version;
    const headers = { Accept: "text/html", ...(version && { "Known-Version": version }) };
    const response = await request(wanted ?? location.href, { headers });
    const html = response?.status === 200 ? response.text : "";
    if (look !== latestLook) return;
    // A document that has been forgotten must not stay on the screen. A request of this page's own sees to that itself.
    const isGone = response?.status === 404 && routine && !document.querySelector("[aria-disabled=true]");
    if (response?.status === 401 || isGone) return location.reload();
    // A picture that failed to load may have failed only for want of the network.
    if (!offline.hidden && document.querySelector("#tab [data-broken]")) asSent.delete("tab");
    offline.hidden = Boolean(response?.ok);
    if (wanted) html ? history.replaceState(null, "", wanted) : toast(NO_ANSWER);
    // A region that is swapped between a press and its release would swallow the click.
    if (wanted || (search === location.search && !(routine && pressed))) regions(parse(html)).forEach(swap);
    wanted = undefined;
    showTimes();
  }
  const pause = document.querySelector("[data-busy]") ? BUSY_MILLISECONDS : QUIET_MILLISECONDS;
  // A page that is slow to make is asked for less often.
  timer = setTimeout(refresh, Math.max(pause, 4 * (performance.now() - startedAt)), { routine: true });
}

function showTimes() {
  for (const time of document.querySelectorAll("time")) {
    const at = new Date(time.dateTime);
    const seconds = (Date.now() - at) / 1000;
    const [unit, size] = UNITS.find(([, size]) => seconds >= 2 * size) ?? [];
    const age = unit ? `${Math.floor(seconds / size)} ${unit} ago` : "just now";
    const clock = `${at.toTimeString().slice(0, 8)}.${String(at.getMilliseconds()).padStart(3, "0")}`;
    const text = { age, clock }[time.className] ?? at.toLocaleString();
    if (time.textContent !== text) time.textContent = text;
    time.title ||= at.toLocaleString();
  }
}

showTimes();
if (asSent.size) {
  timer = setTimeout(refresh, BUSY_MILLISECONDS, { routine: true });
  document.addEventListener("visibilitychange", () => refresh({ routine: true }));
  addEventListener("pointerdown", (event) => (pressed = event.button === 0));
  for (const name of ["pointerup", "pointercancel", "blur"]) addEventListener(name, () => (pressed = false));
}
