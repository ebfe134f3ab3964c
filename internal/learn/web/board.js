import { ask, html, withCode } from "./dom.js";

const pollEvery = 250; // ms
const pulsesKept = 28;

function situation({ ready, paused, changes, lost }) {
  const gone = lost ? ` Lost for good, because the backup never had them: ${lost.join(", ")}.` : "";
  if (!ready && paused) return ["bad", `Redis has lost its ready mark, so Roster answers 503. Resume the backup to let it recover.${gone}`];
  if (!ready) return ["bad", "Redis has lost its ready mark, so Roster answers 503 while it recovers."];
  if (paused) return ["warn", `The backup is paused, and sign-ups go on. Changes that only Redis has: ${changes.total}.`];
  return lost ? ["warn", `Roster has recovered.${gone}`] : ["good", "Roster is ready, and the backup is following Redis."];
}

// update keeps the rows that are unchanged, so that only new ones light up.
function update(list, rows) {
  const wanted = new Map(rows.map((row) => [row.textContent, row]));
  for (const row of [...list.children]) {
    if (wanted.has(row.textContent)) wanted.set(row.textContent, row);
    else row.remove();
  }
  [...wanted.values()].forEach((row, i) => row === list.children[i] || list.insertBefore(row, list.children[i] ?? null));
}

function run(board) {
  const part = (selector) => board.querySelector(selector);
  const pause = part("[data-action=pause]");

  function announce(tone, words) {
    const line = part(".situation");
    line.className = `situation ${tone}`;
    if (line.textContent !== words.replaceAll("`", "")) line.replaceChildren(...withCode(words));
  }

  function show(state) {
    announce(...situation(state));
    pause.dataset.action = state.paused ? "resume" : "pause";
    pause.textContent = state.paused ? "Resume the backup" : "Pause the backup";
    part(".paused").hidden = !state.paused;
    for (const store of board.querySelectorAll("[data-list]")) {
      const { total, items } = state[store.dataset.list];
      store.querySelector("h3 b").textContent = total;
      update(store.querySelector("ul"), (items ?? []).map(({ name, detail }) => html("li", {}, html("span", {}, name), html("small", {}, detail))));
    }
    update(part(".journal ul"), (state.journal ?? []).toReversed().map(({ time, by, text }) =>
      html("li", { class: by }, html("small", {}, time), html("span", {}, html("b", {}, `${by}: `), text))));
  }

  async function takePulse() {
    const { ok, status } = await fetch("/readyz");
    const pulses = part(".pulses");
    pulses.append(html("i", { class: ok ? "good" : "bad" }));
    if (pulses.children.length > pulsesKept) pulses.firstChild.remove();
    Object.assign(part(".health b"), { textContent: status, className: ok ? "good" : "bad" });
  }

  // Requests take turns, so that an old state never replaces a newer one.
  let turn = Promise.resolve();
  const send = (method, path) => (turn = turn.then(() => ask(method, path)).then(show).then(takePulse).catch((error) => announce("bad", error.message)));

  for (const button of board.querySelectorAll("[data-action]")) {
    button.addEventListener("click", () => send("POST", `/learn/board/${button.dataset.action}`));
  }
  (async function poll() {
    if (!document.hidden) await send("GET", "/learn/board");
    setTimeout(poll, pollEvery);
  })();
}

document.querySelectorAll(".board").forEach(run);
