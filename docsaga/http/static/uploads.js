// Sends the files that are dropped or chosen, a few at a time, and reports on them in a panel that stays in view.

import { refresh } from "./live.js";

const AT_ONCE = 3;
const CLOSE_MILLISECONDS = 4000;
const OUTCOMES = { accepted: "accepted", duplicate: "already here", refused: "not accepted" };

const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

export function takeUploads(form) {
  const [panel, resend, dismiss] = ["uploads", "resend", "dismiss"].map((id) => document.getElementById(id));
  const list = panel.querySelector("ul");
  const mostBytes = Number(form.dataset.mostBytes);
  const waiting = [];
  let counts, failures, closing;
  let sending = 0;

  function clear() {
    [counts, failures] = [{ total: 0, accepted: 0, duplicate: 0, refused: 0 }, []];
    list.replaceChildren();
    panel.hidden = true;
  }

  function add(files) {
    for (const file of files) waiting.push({ file, pipeline: form.pipeline?.value });
    counts.total += files.length;
    sendMore();
  }

  function sendAgain() {
    for (const { upload, line } of failures.splice(0)) {
      line.remove();
      counts.refused -= 1;
      waiting.push(upload);
    }
    sendMore();
  }

  function sendMore() {
    while (waiting.length && sending < AT_ONCE) {
      sending += 1;
      send(waiting.shift()).then((outcome) => {
        counts[outcome] += 1;
        sending -= 1;
        sendMore();
        if (!sending) refresh();
      });
    }
    report();
  }

  function report() {
    const parts = Object.entries(OUTCOMES).map(([key, words]) => counts[key] && `${counts[key].toLocaleString()} ${words}`);
    if (sending) parts.push(`${(sending + waiting.length).toLocaleString()} to send`);
    const total = `${counts.total.toLocaleString()} ${counts.total === 1 ? "file" : "files"}`;
    panel.querySelector("strong").textContent = `${total}: ${parts.filter(Boolean).join(", ")}`;
    resend.textContent = `Send ${failures.length.toLocaleString()} again`;
    resend.hidden = sending > 0 || !failures.length;
    dismiss.hidden = sending > 0;
    panel.hidden = !counts.total;
    clearTimeout(closing);
    if (counts.accepted === counts.total) closing = setTimeout(clear, CLOSE_MILLISECONDS);
  }

  async function send(upload) {
    const { name, size } = upload.file;
    const [line, progress] = [element("li"), element("progress")];
    line.append(progress, name);
    list.prepend(line);
    const limit = `It is larger than the limit of ${mostBytes.toLocaleString()} bytes. Split it, or raise convert.max_file_bytes.`;
    const { refusal, original } = size > mostBytes ? { refusal: limit } : await post(upload, (share) => (progress.value = share));
    if (refusal) {
      Object.assign(line, { className: "bad", textContent: `${name} was not accepted. ${refusal}` });
      if (size <= mostBytes) failures.push({ upload, line });
      return "refused";
    }
    if (!original) {
      line.remove();
      return "accepted";
    }
    const link = element("a", { href: `/documents/${original.id}`, textContent: name });
    line.replaceChildren(link, " is already here.");
    return "duplicate";
  }

  clear();
  resend.addEventListener("click", sendAgain);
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

// Resolves to why the file was not accepted, or to the document that it repeats, or to neither.
// fetch() cannot tell an upload's progress.
function post({ file, pipeline }, onProgress) {
  return new Promise((resolve) => {
    const request = new XMLHttpRequest();
    request.open("POST", `/api/documents?${new URLSearchParams({ name: file.name, ...(pipeline && { pipeline }) })}`);
    request.setRequestHeader("Content-Type", "application/octet-stream");
    request.responseType = "json";
    request.upload.onprogress = (event) => onProgress(event.total ? event.loaded / event.total : 1);
    request.onloadend = () => {
      const silence = "It is a folder or cannot be read, or the server did not answer.";
      if (request.status !== 202) resolve({ refusal: request.response?.detail ?? silence });
      else resolve({ original: request.getResponseHeader("Docsaga-Duplicate") && request.response });
    };
    request.send(file);
  });
}
