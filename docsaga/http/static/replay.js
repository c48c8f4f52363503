// The slider that shows a document at any version. Unless it is being moved, it follows the timeline.

import { parse, swap } from "./live.js";
import { NO_ANSWER, request } from "./request.js";
import { toast } from "./toast.js";

export function driveReplay(slider) {
  let moves = 0;
  let asking = false;

  async function show() {
    if (asking) return;
    asking = true;
    const move = moves;
    // At its end it follows the document, which may have moved on by now.
    const at = slider.value === slider.max ? null : slider.value;
    const response = await request(`${location.pathname}/replay${at ? `?at=${at}` : ""}`);
    if (response?.ok) {
      const address = new URL(location);
      at ? address.searchParams.set("at", at) : address.searchParams.delete("at");
      history.replaceState(null, "", address);
      swap(parse(`<div id="replay" data-live>${response.text}</div>`).body.firstChild);
    } else toast(NO_ANSWER);
    asking = false;
    move === moves ? follow() : show();
  }

  function follow() {
    if (asking) return;
    const { first, latest, shown } = document.querySelector("[data-latest]").dataset;
    slider.min = first;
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
