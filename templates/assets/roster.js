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
    const response = await fetch(`/api/v1/usernames/${encodeURIComponent(name)}`, {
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

// A double click would spend a mail link twice, and show the second, failed answer.
function submitOnce(form) {
  const doubleClick = 2000;
  let lastSubmit = -Infinity;
  form.addEventListener("submit", (event) => {
    if (event.timeStamp - lastSubmit < doubleClick) event.preventDefault();
    else lastSubmit = event.timeStamp;
  });
}

function showLocalTime(time) {
  const style = { dateStyle: "medium", timeStyle: "short" };
  time.textContent = new Date(time.dateTime).toLocaleString(document.documentElement.lang, style);
}

document.querySelectorAll("button.reveal").forEach(offerReveal);
document.querySelectorAll("input[data-available]").forEach(checkAvailability);
document.querySelectorAll("form").forEach(submitOnce);
document.querySelectorAll("time").forEach(showLocalTime);
