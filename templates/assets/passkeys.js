// Passkeys are the one thing that needs a script. Their buttons stay hidden where they cannot work.

const settings = document.querySelector("script[data-origin]").dataset;
const supported = location.origin === settings.origin && globalThis.PublicKeyCredential?.parseCreationOptionsFromJSON;

// A refusal is the whole page, as after any other form.
class Refusal extends Error {
  constructor(html) {
    super("The form was refused.");
    this.page = new DOMParser().parseFromString(html, "text/html");
  }

  show() {
    document.title = this.page.title;
    document.body.replaceWith(this.page.body);
    document.dispatchEvent(new Event("pagereplaced"));
    document.querySelector("[autofocus]")?.focus();
  }
}

class Offline extends Error {
  name = "Offline";
}

async function post(form, fields, signal) {
  const body = new URLSearchParams([...new FormData(form), ...Object.entries(fields)]);
  const response = await fetch(form.action, { method: "POST", body, signal }).catch(() => Promise.reject(new Offline()));
  if (response.headers.get("Content-Type")?.startsWith("application/json")) return response.json();
  throw new Refusal(await response.text());
}

// The browser's own toJSON throws on the credentials that some password managers return.
function credentialJSON({ id, rawId, type, response }) {
  const encode = (bytes) => btoa(String.fromCharCode(...new Uint8Array(bytes))).replace(/\+/g, "-").replace(/\//g, "_").replace(/=/g, "");
  const parts = ["clientDataJSON", "attestationObject", "authenticatorData", "signature", "userHandle"].filter((part) => response[part]);
  return JSON.stringify({ id, rawId: encode(rawId), type, response: Object.fromEntries(parts.map((part) => [part, encode(response[part])])) });
}

// Roster has accepted the form by now, so what it said of an earlier try is no longer true.
function forgetRefusal(form) {
  for (const old of form.querySelectorAll(".banner.bad, .offer:has(a)")) old.remove();
  for (const note of form.querySelectorAll(".note.bad")) note.textContent = "";
  for (const input of form.querySelectorAll("[aria-invalid]")) input.removeAttribute("aria-invalid");
}

// A cancelled prompt is shown again as it is. Asking for another would need a new code.
const unanswered = new WeakMap();

// create and sign each show a prompt, and return the answer as form fields.
async function create(form) {
  if (!unanswered.has(form)) unanswered.set(form, await post(form, { passkey: "prompt" }));
  forgetRefusal(form);
  const { challenge_id, publicKey } = unanswered.get(form);
  const credential = await navigator.credentials.create({ publicKey: PublicKeyCredential.parseCreationOptionsFromJSON(publicKey) });
  unanswered.delete(form);
  return { challenge_id, credential: credentialJSON(credential) };
}

async function sign(form, request = {}) {
  const { challenge_id, publicKey } = await post(form, { passkey: "prompt" }, request.signal);
  const credential = await navigator.credentials.get({ publicKey: PublicKeyCredential.parseRequestOptionsFromJSON(publicKey), ...request });
  return { challenge_id, credential: credentialJSON(credential) };
}

function send(form, answer) {
  // Otherwise the browser would offer to save a password that was not used.
  for (const password of form.querySelectorAll(".secret input")) password.value = "";
  const inputs = Object.entries(answer).map(([name, value]) => Object.assign(document.createElement("input"), { type: "hidden", name, value }));
  form.append(...inputs);
  form.submit();
  for (const input of inputs) input.remove();
}

// A browser shows one prompt at a time, and the list in the login field counts as one.
let busy = false;
let autofill;

async function offerAutofill() {
  const beforeExpiry = 10 * 60 * 1000;
  autofill?.abort();
  const { signal } = (autofill = new AbortController());
  const form = document.querySelector("[autocomplete~=webauthn]")?.form;
  if (!form || !(await PublicKeyCredential.isConditionalMediationAvailable())) return;
  setTimeout(() => signal.aborted || offerAutofill(), beforeExpiry);
  // Nobody has asked for this, so nobody is told if it fails.
  await sign(form, { mediation: "conditional", signal }).then((answer) => send(form, answer), () => {});
}

// Runs work that ends by sending a form, or says below the button why it stopped.
async function run(button, work) {
  // No event says that the visitor has stopped the request, so the button frees itself.
  const patience = 15000;
  if (busy) return;
  const free = () => {
    busy = false;
    button.removeAttribute("aria-busy");
  };
  busy = true;
  autofill?.abort();
  button.setAttribute("aria-busy", "true");
  document.getElementById("passkey-note")?.remove();
  try {
    await work();
    setTimeout(free, patience);
  } catch (failure) {
    free();
    if (failure instanceof Refusal) return failure.show();
    const textContent = { InvalidStateError: settings.exists, Offline: settings.offline }[failure.name] ?? settings.cancelled;
    button.after(Object.assign(document.createElement("p"), { id: "passkey-note", className: "note warn", role: "alert", textContent }));
    offerAutofill();
  }
}

// An account with no password signs in again before a sensitive form, unless it has just done so.
let freshUntil = 0;

function needsConfirming(form) {
  return form.querySelector(".by-passkey") && (Date.now() >= freshUntil || form.matches("[data-always-confirm]"));
}

async function confirmOwner() {
  const form = document.getElementById("reconfirm");
  await post(form, await sign(form));
  freshUntil = Date.now() + 5 * 60 * 1000;
}

function usePasskey(button) {
  const { form, dataset } = button;
  return run(button, async () => {
    if (needsConfirming(form)) await confirmOwner();
    if (dataset.credential) send(form, { challenge_id: dataset.challenge, credential: dataset.credential });
    else send(form, await (dataset.passkey === "create" ? create(form) : sign(form)));
  });
}

function sendConfirmed(form) {
  // Browsers remember what was submitted in a text field.
  for (const password of form.querySelectorAll(".secret input")) password.type = "password";
  form.submit();
}

// This sees a form before roster.js does, which would take it for sent.
function interceptForm(event) {
  const { target: form, submitter: button } = event;
  if (!button || button.name === "switch_language" || !(button.dataset.passkey || needsConfirming(form))) return;
  event.preventDefault();
  event.stopPropagation();
  if (button.dataset.passkey) usePasskey(button);
  else run(button, () => confirmOwner().then(() => sendConfirmed(form)));
}

function enhance() {
  freshUntil = Date.now() + Number(document.getElementById("reconfirm")?.dataset.freshFor ?? 0);
  document.querySelector("[data-without-passkeys]")?.remove();
  for (const button of document.querySelectorAll("button[data-passkey]")) {
    button.hidden = button.form.hidden = false;
    if (button.type === "button") button.addEventListener("click", () => usePasskey(button));
    // A kept prompt or answer is for the name and the email that it was made with.
    button.form.addEventListener("input", () => {
      unanswered.delete(button.form);
      delete button.dataset.credential;
    });
  }
  offerAutofill();
}

if (supported) {
  enhance();
  document.addEventListener("pagereplaced", enhance);
  document.addEventListener("submit", interceptForm, { capture: true });
}
