// Sends the files that are dropped or chosen, a few at a time, and follows each to its outcome.
// The report stays in view, and is there again after a visit to another page or a new sign-in.

import { refresh } from "./live.js";
import { recall, remember } from "./memory.js";
import { jsonOf, request } from "./request.js";
import { printable, withCode } from "./toast.js";

const AT_ONCE = 3;
const CLOSE_MILLISECONDS = 4000;
const FOLLOW_MILLISECONDS = 1000;
const OUTCOMES = { accepted: "accepted", failed: "failed", duplicate: "already here", refused: "not accepted" };
const INTERRUPTED = "The page was left before it had been sent.";

const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

export function takeUploads(form) {
  const [panel, resend, dismiss] = ["uploads", "resend", "dismiss"].map((id) => document.getElementById(id));
  const list = panel.querySelector("ul");
  const mostBytes = Number(form.dataset.mostBytes);
  const waiting = [];
  const lines = new Map();
  // Each has a name. It gets an outcome, and with that perhaps a document's id and a reason.
  let uploads = (recall("uploads") ?? []).map((each) => (each.outcome ? each : { ...each, outcome: "refused", reason: INTERRUPTED }));
  let closing, following;
  let sending = 0;

  const canResend = (upload) => upload.outcome === "refused" && upload.file?.size <= mostBytes;

  function clear() {
    uploads = [];
    lines.clear();
    list.replaceChildren();
    report();
  }

  function add(files) {
    const added = [...files].map((file) => ({ name: printable(file.name), file, pipeline: form.pipeline?.value }));
    uploads = uploads.concat(added);
    queue(added);
  }

  function queue(added) {
    for (const upload of added) {
      show(Object.assign(upload, { outcome: undefined }));
      waiting.push(upload);
    }
    sendMore();
  }

  function sendMore() {
    while (waiting.length && sending < AT_ONCE) {
      sending += 1;
      send(waiting.shift()).then(() => {
        sending -= 1;
        sendMore();
        if (!sending) refresh();
      });
    }
    following ??= setTimeout(follow, FOLLOW_MILLISECONDS);
    report();
  }

  async function send(upload) {
    const progress = element("progress");
    place(upload, "", progress, upload.name);
    const limit = `It is larger than the limit of ${mostBytes.toLocaleString()} bytes. Split it, or raise convert.max_file_bytes.`;
    const { reason, id, isDuplicate } = upload.file.size > mostBytes ? { reason: limit } : await post(upload, (share) => (progress.value = share));
    const outcome = reason ? "refused" : isDuplicate ? "duplicate" : "accepted";
    show(Object.assign(upload, { outcome, reason, id, isOpen: outcome === "accepted" }));
  }

  // The list may be filtered, so a failure would not show there. They end in about the order in which they were sent.
  async function follow() {
    let unfinished = 0;
    for (const upload of uploads.filter((each) => each.isOpen)) {
      const response = await request(`/api/documents/${upload.id}`);
      const { state, error } = (response?.ok && jsonOf(response)) || {};
      upload.isOpen = response?.status !== 404 && [undefined, "running", "compensating"].includes(state);
      if (["failed", "stuck"].includes(state)) show(Object.assign(upload, { outcome: "failed", reason: error?.message }));
      if (upload.isOpen && ++unfinished === AT_ONCE) break;
    }
    following = uploads.some((each) => each.isOpen) || sending ? setTimeout(follow, FOLLOW_MILLISECONDS) : undefined;
    report();
  }

  function show(upload) {
    const { name, id, outcome, reason = "" } = upload;
    const link = element("a", { href: `/documents/${id}`, textContent: name });
    const why = reason.startsWith(`${name} `) ? `It${reason.slice(name.length)}` : reason;
    lines.get(upload)?.remove();
    if (outcome === "refused") place(upload, "bad", `${name} was not accepted. `, ...withCode(why));
    if (outcome === "failed") place(upload, "bad", link, " failed. ", ...withCode(why));
    if (outcome === "duplicate") place(upload, "", link, " is already here.");
  }

  function place(upload, className, ...content) {
    lines.set(upload, element("li", { className }));
    lines.get(upload).append(...content);
    list.prepend(lines.get(upload));
  }

  function report() {
    const count = (outcome) => uploads.filter((each) => each.outcome === outcome).length;
    const parts = Object.entries(OUTCOMES).map(([outcome, words]) => count(outcome) && `${count(outcome).toLocaleString()} ${words}`);
    if (sending) parts.push(`${(sending + waiting.length).toLocaleString()} to send`);
    const total = `${uploads.length.toLocaleString()} ${uploads.length === 1 ? "file" : "files"}`;
    panel.querySelector("strong").textContent = `${total}: ${parts.filter(Boolean).join(", ")}`;
    const failures = uploads.filter(canResend).length;
    resend.textContent = `Send ${failures.toLocaleString()} again`;
    resend.hidden = sending > 0 || !failures;
    dismiss.hidden = sending > 0;
    panel.hidden = !uploads.length;
    clearTimeout(closing);
    const areAllWell = uploads.length && uploads.every((each) => each.outcome === "accepted" && !each.isOpen);
    if (areAllWell) closing = setTimeout(clear, CLOSE_MILLISECONDS);
  }

  uploads.forEach(show);
  sendMore();
  addEventListener("pagehide", () => remember("uploads", uploads.length && uploads.map(({ file, ...kept }) => kept)));
  resend.addEventListener("click", () => queue(uploads.filter(canResend)));
  dismiss.addEventListener("click", clear);
  const picker = form.querySelector("[type=file]");
  picker.addEventListener("change", () => {
    add(picker.files);
    picker.value = "";
  });
  addEventListener("dragover", (event) => {
    event.preventDefault();
    form.classList.add("over");
  });
  addEventListener("dragleave", () => form.classList.remove("over"));
  addEventListener("drop", (event) => {
    event.preventDefault();
    form.classList.remove("over");
    add(event.dataTransfer.files);
  });
  addEventListener("beforeunload", (event) => sending && event.preventDefault());
}

// Resolves to why the file was not accepted, or to its document's id.
// fetch() cannot tell an upload's progress.
function post({ file, pipeline }, onProgress) {
  return new Promise((resolve) => {
    const sent = new XMLHttpRequest();
    sent.open("POST", `/api/documents?${new URLSearchParams({ name: file.name, ...(pipeline && { pipeline }) })}`);
    sent.setRequestHeader("Content-Type", "application/octet-stream");
    sent.responseType = "json";
    sent.upload.onprogress = (event) => onProgress(event.total ? event.loaded / event.total : 1);
    sent.onloadend = () => {
      const silence = "It is a folder or cannot be read, or the server did not answer.";
      if (sent.status !== 202) resolve({ reason: sent.response?.detail ?? silence });
      else resolve({ id: sent.response.id, isDuplicate: sent.getResponseHeader("Docsaga-Duplicate") });
    };
    sent.send(file);
  });
}
