// Every page works without this script.

function offerReveal(button) {
  const input = document.getElementById(button.getAttribute("aria-controls"));
  const { show, hide, showLabel, hideLabel } = button.dataset;
  const reveal = (shown) => {
    input.type = shown ? "text" : "password";
    button.textContent = shown ? hide : show;
    button.setAttribute("aria-label", shown ? hideLabel : showLabel);
  };
  reveal(false);
  button.hidden = false;
  button.addEventListener("click", () => reveal(input.type === "password"));
  // Browsers remember what was submitted in a text field.
  input.form.addEventListener("submit", () => reveal(false));
}

function checkAvailability(input) {
  const typingPause = 350;
  const note = document.getElementById(input.getAttribute("aria-describedby"));
  const announcer = document.createElement("span");
  announcer.className = "offscreen";
  announcer.setAttribute("role", "status");
  note.after(announcer);

  const say = (text, tone = "") => {
    note.textContent = text;
    note.className = `note ${tone}`;
    announcer.textContent = tone ? text : "";
    input.setAttribute("aria-invalid", tone === "bad");
  };

  const ask = async (name, signal) => {
    const response = await fetch(input.dataset.check + encodeURIComponent(name), {
      headers: { "Accept-Language": document.documentElement.lang },
      signal,
    });
    // An outage or a rate limit says nothing about the name, so the hint stays.
    if (!response.ok) return;
    const { available, detail } = await response.json();
    if (available) say(input.dataset.available, "good");
    else say(detail, "bad");
  };

  let timer, request;
  const changed = (event) => {
    clearTimeout(timer);
    request?.abort();
    say(input.dataset.hint);
    const name = input.value.trim();
    // An input method's half-typed syllables are not yet the name.
    if (name === "" || event.isComposing) return;
    request = new AbortController();
    timer = setTimeout(() => ask(name, request.signal).catch(() => {}), typingPause);
  };
  input.addEventListener("input", changed);
  input.addEventListener("compositionend", changed);
}

// A repeat does no harm, but the visitor should see that the first click counted.
function showBusy(form) {
  // No event says that the visitor has stopped the request, so the form frees itself.
  const patience = 15000;
  let pressed, timer;
  const free = () => {
    clearTimeout(timer);
    pressed?.removeAttribute("aria-busy");
    pressed = undefined;
  };
  form.addEventListener("submit", (event) => {
    if (pressed) return event.preventDefault();
    pressed = event.submitter;
    pressed?.setAttribute("aria-busy", "true");
    timer = setTimeout(free, patience);
  });
  addEventListener("pageshow", free);
}

// The language switch sends one form. This adds what was typed in the page's others.
function keepOtherForms(button) {
  let switching = false;
  button.form.addEventListener("submit", (event) => (switching = event.submitter === button));
  button.form.addEventListener("formdata", ({ formData }) => {
    if (!switching) return;
    for (const field of document.querySelectorAll(".field > [name], [name^=shown_]")) {
      if (!formData.has(field.name)) formData.set(field.name, field.value);
    }
  });
}

// A browser keeps the #fragment of the page that was asked for, but never sends it.
function keepFragment(next) {
  const ownPart = document.getElementById(location.hash.slice(1))?.matches("input");
  if (!location.hash || ownPart || next.value.includes("#")) return;
  next.value += location.hash;
  for (const link of document.querySelectorAll("a[href*='?next=']")) {
    link.setAttribute("href", link.getAttribute("href") + encodeURIComponent(location.hash));
  }
}

function showLocalTime(time) {
  const style = { dateStyle: "medium", timeStyle: "medium" };
  time.textContent = new Date(time.dateTime).toLocaleString(document.documentElement.lang, style);
}

function enhance() {
  document.querySelectorAll("button.reveal").forEach(offerReveal);
  document.querySelectorAll("input[data-available]").forEach(checkAvailability);
  document.querySelectorAll("form").forEach(showBusy);
  document.querySelectorAll("button.language").forEach(keepOtherForms);
  document.querySelectorAll("input[name=next]").forEach(keepFragment);
  document.querySelectorAll("time").forEach(showLocalTime);
  // Back and Reload then fetch a form afresh, and do not ask to send it again.
  if (document.getElementById("typed")) history.replaceState(null, "");
}

enhance();
document.addEventListener("pagereplaced", enhance); // by passkeys.js
