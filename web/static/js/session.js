// Signing in with the token. The server answers with a cookie that scripts cannot read.

import { $ } from "./dom.js";

const dialog = $("#sign-in");
let asking = null;

/** Tells whether the user signed in. Where even viewing needs the token, the question stays until they do. */
export function signIn({ optional }) {
  return (asking ??= new Promise((resolve) => {
    dialog.returnValue = "";
    dialog.onclose = () => {
      if (!dialog.returnValue && !optional) return dialog.showModal();
      asking = null;
      resolve(!!dialog.returnValue);
    };
    dialog.showModal();
  }));
}

export async function signOut() {
  await fetch("page/session", { method: "DELETE" });
  location.reload();
}

$("form", dialog).onsubmit = async (event) => {
  event.preventDefault();
  const bytes = new TextEncoder().encode(event.target.token.value.trim());
  const headers = { Authorization: `Bearer ${String.fromCharCode(...bytes)}` };
  const response = await fetch("page/session", { method: "POST", headers }).catch(() => null);
  $(".error", dialog).textContent = response?.ok
    ? ""
    : response
      ? "That is not the token."
      : "The server cannot be reached.";
  if (!response?.ok) return;
  event.target.reset();
  dialog.close("signed in");
};
