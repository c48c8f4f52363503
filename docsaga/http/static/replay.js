// The slider that shows a document at any version. Unless it is being moved, it stands where the timeline does.

import { parse, swap } from "./live.js";
import { NO_ANSWER, toast } from "./toast.js";

export function driveReplay(slider) {
  let moves = 0;
  let asking = false;

  async function show() {
    if (asking) return;
    asking = true;
    const move = moves;
    // At its end it follows the document, which may have moved on by now.
    const at = slider.value === slider.max ? null : slider.value;
    const response = await fetch(`${location.pathname}/replay${at ? `?at=${at}` : ""}`).catch(() => null);
    const html = response?.ok && (await response.text().catch(() => ""));
    if (html) {
      const address = new URL(location);
      at ? address.searchParams.set("at", at) : address.searchParams.delete("at");
      history.replaceState(null, "", address);
      swap(parse(`<div id="replay" data-live>${html}</div>`).body.firstChild);
    } else toast(NO_ANSWER);
    asking = false;
    move === moves ? follow() : show();
  }

  function follow() {
    if (asking) return;
    const { latest, shown } = document.querySelector("[data-latest]").dataset;
    slider.max = latest;
    slider.value = shown;
  }

  function move() {
    moves += 1;
    show();
  }

  slider.addEventListener("input", move);
  document.addEventListener("swapped", follow);
  addEventListener("click", (event) => {
    if (event.target.id !== "to-now") return;
    event.preventDefault();
    slider.value = slider.max;
    move();
  });
}
