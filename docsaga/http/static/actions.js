// The buttons that send a request. Each acts once, and on what the page showed when it was pressed.

import { refresh } from "./live.js";
import { NO_ANSWER, request } from "./request.js";
import { toast } from "./toast.js";

export const ACTIONS = "[data-post], [data-delete]";

const SETTLE_MILLISECONDS = 600;
const byId = (id) => document.getElementById(id);
const buttons = () => [...document.querySelectorAll(ACTIONS)];
const offered = () => buttons().map((button) => button.id).join();

let lastOffered = offered();
let pauses = 0;

export async function act(button) {
  if (pauses) return;
  const { post, confirm, body, ask } = button.dataset;
  if (confirm && !(await isConfirmed(button))) return;
  const fields = body && { ...JSON.parse(body), ...(ask && { [ask]: byId("answer").value.trim() || button.textContent }) };
  const json = fields && { headers: { "Content-Type": "application/json" }, body: JSON.stringify(fields) };
  pauseUntil(send(post ?? button.dataset.delete, { method: post ? "POST" : "DELETE", ...json }).then(refresh));
}

function isConfirmed(button) {
  const [dialog, answer] = [byId("confirm"), byId("answer")];
  byId("question").textContent = button.dataset.confirm;
  answer.hidden = answer.disabled = !button.dataset.ask;
  answer.value = dialog.returnValue = "";
  dialog.querySelector("[value=yes]").textContent = button.textContent;
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

// The warnings name what a forget does not reach, and cannot be asked for again.
async function reportForget({ name, warnings }) {
  const confirm = [name ? "" : "The document is forgotten.", ...warnings.map((warning) => warning.message)].join(" ");
  if (warnings.length) await isConfirmed({ dataset: { confirm }, textContent: "OK" });
  if (!name) location.assign("/");
}

async function send(address, options) {
  try {
    const response = await request(address, options);
    const answer = JSON.parse(response.text);
    if (!response.ok) toast(answer.detail);
    else if (address.includes("?forget=")) await reportForget(answer);
    else if (answer.refused) {
      const refusals = Object.entries(answer.refused).map(([code, count]) => ` ${count} refused: ${code}.`);
      toast(`Retrying ${answer.retried.toLocaleString()}.${refusals.join("")}`);
    }
  } catch {
    toast(NO_ANSWER);
  }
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
document.addEventListener("swapped", () => {
  if (offered() !== lastOffered) pauseUntil(new Promise((resolve) => setTimeout(resolve, SETTLE_MILLISECONDS)));
  lastOffered = offered();
  showPause();
});
