import { ask, html, withCode } from "./dom.js";
import { drawChart, drawGrid, drawStory, drawTimeline, legend } from "./pictures.js";

const pictures = { timeline: drawTimeline, chart: drawChart, story: drawStory, grid: drawGrid };
const pictureOf = (variant) => Object.keys(pictures).find((kind) => variant[kind]);

function figure({ name, value }) {
  const unit = name.endsWith("_ms") ? " ms" : "";
  const label = name.replace(/_ms$/, "").replace("sign_ups", "sign-ups").replace("redis", "Redis").replaceAll("_", " ");
  return html("div", {}, html("dt", {}, label), html("dd", {}, value.toLocaleString("en") + unit));
}

// card shows one variant. Its picture shares its scales with those of its peers.
function card(variant, peers) {
  const [verdict, tone] = variant.skipped ? ["not run", "idle"] : variant.holds ? ["✓ holds", "good"] : ["✕ fails", "bad"];
  const picture = html("div", { class: "picture" });
  const kind = pictureOf(variant);
  let drawnAt = 0;
  new ResizeObserver(() => {
    const width = picture.clientWidth;
    if (!kind || width === 0 || width === drawnAt) return;
    picture.classList.toggle("playing", drawnAt === 0);
    drawnAt = width;
    const drawing = pictures[kind](variant[kind], width, peers.flatMap((peer) => (peer[kind] ? [peer[kind]] : [])));
    if (drawing instanceof SVGElement) drawing.ariaLabel = variant.summary;
    picture.replaceChildren(drawing);
  }).observe(picture);

  return html("article", { class: "variant", "data-name": variant.name },
    html("h3", {}, variant.name, html("span", { class: `verdict ${tone}` }, verdict)),
    picture,
    html("p", {}, variant.summary),
    html("dl", {}, (variant.figures ?? []).map(figure)));
}

function comparison(variants) {
  const kind = pictureOf(variants[0]);
  const layout = variants.length === 3 && kind !== "story" ? "rows" : variants.length % 3 ? "pairs" : "triples";
  return [
    legend(kind, variants.map((variant) => variant[kind]).filter(Boolean)),
    html("div", { class: `variants ${layout}` }, variants.map((variant) => card(variant, variants))),
  ];
}

// byGroup shows one group of variants at a time, and keeps the choice between runs.
function byGroup(section, variants) {
  const groups = Map.groupBy(variants, (variant) => variant.group);
  const shown = html("div");
  const show = (group) => {
    section.dataset.group = group;
    shown.replaceChildren(...comparison(groups.get(group)));
  };
  show(section.dataset.group ?? variants[0].group);
  const choices = [...groups.keys()].map((group, i) => {
    const radio = html("input", { type: "radio", name: section.id, value: group });
    radio.checked = group === section.dataset.group;
    radio.addEventListener("change", () => show(group));
    return html("label", {}, radio, `${i + 1}. ${group.replaceAll("-", " ")}`);
  });
  return [html("div", { class: "groups", role: "radiogroup", "aria-label": "Schedule" }, choices), shown];
}

for (const section of document.querySelectorAll(".experiment")) {
  const [form, status, results] = ["form", ".status", ".results"].map((part) => section.querySelector(part));
  form.addEventListener("input", ({ target }) => {
    target.closest("label").querySelector("[data-value]").textContent = target.value;
  });
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    // Disabling the button would take the keyboard's focus away.
    if (results.ariaBusy === "true") return;
    results.ariaBusy = "true";
    status.className = "status";
    status.textContent = "Running…";
    const began = performance.now();
    try {
      const { variants } = await ask("POST", `/learn/run/${section.dataset.name}?${new URLSearchParams(new FormData(form))}`);
      results.replaceChildren(...(variants[0].group ? byGroup(section, variants) : comparison(variants)));
      status.textContent = `Ran in ${((performance.now() - began) / 1000).toFixed(1)} s.`;
    } catch (error) {
      results.replaceChildren();
      status.className = "status bad";
      status.replaceChildren(...withCode(error.message));
    }
    results.ariaBusy = "false";
  });
}
