// The buttons that send a request. Each acts once, and on what the page showed when it was pressed.

import { refresh } from "./live.js";
import { recall, remember } from "./memory.js";
import { jsonOf, request, troubleOf } from "./request.js";
import { printable, toast, toastOnNextPage, withCode } from "./toast.js";

export const ACTIONS = "[data-post], [data-delete]";

const SETTLE_MILLISECONDS = 600;
const DRAFT = `reason for ${location.pathname}`;
const byId = (id) => document.getElementById(id);
const buttons = () => [...document.querySelectorAll(ACTIONS)];
const offered = () => buttons().map((button) => button.id).join();
// What the buttons act on: a revision, or the removals that are held back.
const subject = () => document.querySelector("[data-subject]")?.dataset.subject;

let lastOffered = offered();
// Another page of the same text or list is a load of its own, and what was read before it may be out of date.
const earlier = recall("seen");
let seen = earlier?.path === location.pathname && earlier.subject ? earlier.subject : subject();
let pauses = 0;

export async function act(button) {
  if (pauses) return;
  const { post, body, ask, ifChanged, yes } = button.dataset;
  const pressedOn = subject();
  const question = [pressedOn !== seen && ifChanged, button.dataset.confirm].filter(Boolean).join(" ");
  if (question && !(await isConfirmed(question, yes ?? button.textContent, ask))) return;
  if (ifChanged) seen = pressedOn;
  const fields = body && { ...JSON.parse(body), ...(ask && { [ask]: byId("answer").value.trim() }) };
  const json = fields && { headers: { "Content-Type": "application/json" }, body: JSON.stringify(fields) };
  const address = post ?? button.dataset.delete;
  pauseUntil(send(button, address, { method: post ? "POST" : "DELETE", ...json }).then(refresh).then(showChange));
}

// A reason is kept until the server has taken it, through a failed send and a new sign-in.
function isConfirmed(question, yes, asks) {
  const [dialog, answer] = [byId("confirm"), byId("answer")];
  const check = () => answer.setCustomValidity(answer.value.trim() ? "" : "Give a reason.");
  byId("question").replaceChildren(...withCode(question));
  answer.hidden = answer.disabled = !asks;
  answer.value = recall(DRAFT) ?? "";
  answer.oninput = () => (check(), remember(DRAFT, answer.value));
  check();
  dialog.returnValue = "";
  dialog.querySelector("[value=yes]").textContent = yes;
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

// The warnings name what a forget does not reach, and cannot be asked for again.
async function reportForget({ name, warnings }) {
  const confirm = [name ? "" : "The document is forgotten.", ...warnings.map((warning) => warning.message)].join(" ");
  if (warnings.length) await isConfirmed(confirm, "OK");
  if (!name) location.assign("/");
}

async function goToNextWaiting(verdict, { id, name }) {
  const waiting = jsonOf(await request("/api/documents?state=waiting&limit=2"))?.documents;
  const next = waiting?.find((each) => each.id !== id);
  if (!next) return toast(`${verdict} ${printable(name)}.${waiting ? " Nothing else waits." : ""}`);
  toastOnNextPage(`${verdict} ${printable(name)}. This is the next document that waits.`);
  remember("answered", true);
  location.assign(`/documents/${next.id}${new URLSearchParams(location.search).has("original") ? "?original=true" : ""}`);
}

async function send(button, address, options) {
  const response = await request(address, options);
  if (!response?.ok) return toast(troubleOf(response));
  const answer = jsonOf(response) ?? {};
  if (button.dataset.ask) remember(DRAFT, null);
  if (address.includes("?forget=")) await reportForget(answer);
  else if (button.dataset.thenNext) await goToNextWaiting(button.dataset.thenNext, answer);
  else if (answer.refused) {
    const refusals = Object.entries(answer.refused).map(([code, count]) => ` ${count} refused: ${code}.`);
    const [verb, count] = "retried" in answer ? ["Retrying", answer.retried] : ["Reconverting", answer.reconverted];
    toast(`${verb} ${count.toLocaleString()}.${refusals.join("")}`);
  }
}

function showChange() {
  if (byId("changed")) byId("changed").hidden = subject() === seen || !document.querySelector("[data-if-changed]");
}

// Not `disabled`, which would take the keyboard's focus away.
function showPause() {
  for (const button of buttons()) button.ariaDisabled = pauses > 0;
}

async function pauseUntil(promise) {
  pauses += 1;
  showPause();
  await promise;
  pauses -= 1;
  showPause();
}

// A click that comes just after the buttons have changed was aimed at the old ones.
const settle = () => pauseUntil(new Promise((resolve) => setTimeout(resolve, SETTLE_MILLISECONDS)));

if (recall("answered")) settle();
remember("answered", null);
showChange();
addEventListener("pagehide", () => remember("seen", { path: location.pathname, subject: seen }));
document.addEventListener("swapped", () => {
  if (offered() !== lastOffered) settle();
  lastOffered = offered();
  showChange();
  showPause();
});
