// A message that shows for a few seconds.

const TOAST_MILLISECONDS = 8000;

export function toast(text) {
  const toasts = document.getElementById("toasts");
  if (toasts.lastChild?.textContent === text) return;
  const line = toasts.appendChild(document.createElement("p"));
  line.textContent = text;
  setTimeout(() => line.remove(), TOAST_MILLISECONDS);
}
