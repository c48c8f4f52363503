// A message that shows for a few seconds.

import { recall, remember } from "./memory.js";

const TOAST_MILLISECONDS = 8000;
const CODE = /(?<![^\s(])`(\S.*?)`(?![^\s.,;:)'])/;
// Control characters, and overrides of writing direction.
const ACTIVE = /[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;

// A file's name, in a form that cannot reorder the text around it.
export const printable = (name) => name.replace(ACTIVE, (each) => `\\u${each.charCodeAt(0).toString(16).padStart(4, "0")}`);

// The server's messages have commands between backticks.
export function withCode(text) {
  const code = (textContent) => Object.assign(document.createElement("code"), { textContent });
  return text.split(CODE).map((piece, index) => (index % 2 ? code(piece) : piece));
}

export function toast(text) {
  const [toasts, line] = [document.getElementById("toasts"), document.createElement("p")];
  line.append(...withCode(text));
  if (toasts.lastChild?.textContent === line.textContent) return;
  toasts.append(line);
  setTimeout(() => line.remove(), TOAST_MILLISECONDS);
}

export const toastOnNextPage = (text) => remember("toast", text);

if (recall("toast")) toast(recall("toast"));
remember("toast", null);
