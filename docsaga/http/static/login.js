// The login link has the token after its "#", which a browser sends to no server and so to no log.

import { request, troubleOf } from "./request.js";

const form = document.getElementById("login");

async function signIn(token) {
  const headers = { Authorization: `Bearer ${token.trim().replace(/[^ -~]/g, "?")}` };
  const response = await request("/session", { method: "POST", headers });
  if (response?.ok) return location.reload();
  const isRefused = [401, 403].includes(response?.status);
  document.getElementById("refusal").textContent = isRefused ? "That is not this server's token." : troubleOf(response);
}

function followLink() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!token) return;
  history.replaceState(null, "", location.pathname + location.search);
  signIn(token);
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  signIn(form.token.value);
});
addEventListener("hashchange", followLink);
followLink();
