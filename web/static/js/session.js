// Signing in with the token. The server answers with a cookie of this browser's own, which scripts cannot read.

import { $ } from "./dom.js";
import { changed, onChange, state } from "./state.js";

const dialog = $("#sign-in");
let asking = null;

export function startSession() {
  $("#sign-in-button").onclick = () => signIn({ optional: true });
  onChange(() => ($("#sign-in-button").hidden = !state.about.has_token || state.about.may_change));
}

/** Tells whether the user signed in. Where even viewing needs the token, the question stays until they do. */
export function signIn({ optional }) {
  return (asking ??= new Promise((resolve) => {
    dialog.returnValue = "";
    $(".cancel", dialog).hidden = !optional;
    dialog.onclose = () => {
      if (!dialog.returnValue && !optional) return dialog.showModal();
      asking = null;
      $("form", dialog).reset();
      resolve(!!dialog.returnValue);
    };
    dialog.showModal();
  }));
}

/** The server closes this browser's websockets, and so its other tabs reload too. */
export async function signOut() {
  await fetch("page/session", { method: "DELETE" });
  location.reload();
}

$(".cancel", dialog).onclick = () => dialog.close();

$("form", dialog).onsubmit = async (event) => {
  event.preventDefault();
  const bytes = new TextEncoder().encode(event.target.token.value.trim());
  const headers = { Authorization: `Bearer ${String.fromCharCode(...bytes)}` };
  const response = await fetch("page/session", { method: "POST", headers }).catch(() => null);
  const failure = response ? "That is not the token." : "The server cannot be reached.";
  $(".error", dialog).textContent = response?.ok ? "" : failure;
  if (!response?.ok) return;
  if (state.about) {
    state.about.may_change = true;
    dispatchEvent(new Event("signedin"));
    changed();
  }
  dialog.close("signed in");
};
