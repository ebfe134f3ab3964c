// Each picture is drawn for the width that it has, so its text keeps its size.

import { html, svg, withCode } from "./dom.js";

const playFor = 1200; // ms

// ticks returns round numbers from low to high, about count of them.
function ticks(low, high, count) {
  const rough = Math.max((high - low) / count, 1);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((size) => size >= rough);
  const values = [];
  for (let value = Math.ceil(low / step) * step; value <= high; value += step) values.push(value);
  return values;
}

const scale = (low, high, from, to) => (value) => from + ((value - low) / (high - low)) * (to - from);
const text = (x, y, anchor, words, style = "") => svg("text", { x, y, "text-anchor": anchor, class: style }, String(words));
const rule = (x1, y1, x2, y2, style = "rule") => svg("line", { x1, y1, x2, y2, class: style });
const canvas = (width, height, ...parts) => svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img" }, parts);

export function drawTimeline(lanes, width, all) {
  const end = Math.max(...all.flat().flatMap((lane) => lane.spans.map((span) => span.to)));
  const pitch = lanes.length > 12 ? 13 : 18;
  const left = 12 + 6 * Math.max(...all.flat().map((lane) => lane.name.length));
  const bottom = lanes.length * pitch + 4;
  const x = scale(0, end, left, width - 48);
  const delay = scale(0, end, 0, playFor);

  const axis = ticks(0, end, width / 60).map((ms) => [rule(x(ms), 0, x(ms), bottom), text(x(ms), bottom + 13, "middle", ms || "0 ms")]);
  const rows = lanes.map((lane, i) => {
    const middle = (i + 0.5) * pitch;
    const last = lane.spans.at(-1);
    const bars = lane.spans.map(({ from, to, label, tone }) => {
      const height = tone === "idle" ? 3 : pitch - 5;
      return svg("rect", {
        x: x(from), y: middle - height / 2, width: Math.max(x(to) - x(from), 3), height, rx: 2,
        class: `span ${tone}`, "--delay": `${delay(from)}ms`, "--takes": `${delay(to) - delay(from)}ms`,
      }, svg("title", {}, `${lane.name} ${label}: ${from.toFixed(1)} to ${to.toFixed(1)} ms`));
    });
    const outcome = text(Math.max(x(last.to), x(last.from) + 3) + 5, middle + 3.5, "start", lane.outcome, `outcome ${lane.tone}`);
    outcome.style.setProperty("--delay", `${delay(last.to)}ms`);
    return [text(left - 7, middle + 3.5, "end", lane.name), bars, outcome];
  });
  return canvas(width, bottom + 18, axis, rows);
}

const totals = (chart) => chart.series[0].values.map((_, i) => chart.series.reduce((sum, series) => sum + series.values[i], 0));

export function drawChart(chart, width, all) {
  const [left, top, bottom] = [28, 22, 122];
  const bars = totals(chart).length;
  const highest = Math.max(...all.flatMap(totals), chart.limit?.value ?? 1);
  const end = chart.start + bars * chart.step;
  const x = scale(0, bars, left, width - 12);
  const y = scale(0, highest, bottom, top);

  const bands = (chart.bands ?? []).map(({ from, to, label }, i) => [
    svg("rect", { x: x(from), y: top - 6, width: x(to) - x(from), height: bottom - top + 6, class: "band" }),
    i ? text(x(to), 10, "end", label, "note") : text((x(from) + x(to)) / 2, 10, "middle", label, "note"),
  ]);
  const yAxis = ticks(0, highest, 3).map((value) => [rule(left, y(value), x(bars), y(value)), text(left - 6, y(value) + 3.5, "end", value)]);
  const xAxis = ticks(chart.start, end, width / 45).map((value) => text(x((value - chart.start) / chart.step), bottom + 14, "middle", value));
  const stacks = totals(chart).map((_, i) => {
    let below = 0;
    return chart.series.filter(({ values }) => values[i] > 0).map(({ label, tone, values }) => {
      below += values[i];
      return svg("rect", {
        x: x(i) + 0.75, y: y(below), width: Math.max(x(1) - x(0) - 1.5, 1), height: y(0) - y(values[i]), rx: 1.5,
        class: `bar ${tone}`, "--delay": `${(i / bars) * playFor}ms`,
      }, svg("title", {}, `${values[i]} ${label}`));
    });
  });
  const limit = chart.limit && [
    rule(left, y(chart.limit.value), x(bars), y(chart.limit.value), "limit"),
    text(x(bars), y(chart.limit.value) - 5, "end", chart.limit.label, "bad"),
  ];
  const labels = [text(0, 10, "start", chart.yLabel), text(x(bars), bottom + 29, "end", chart.xLabel)];
  return canvas(width, bottom + 33, bands, yAxis, xAxis, stacks, limit, labels);
}

export function drawGrid(cells, width) {
  const columns = 50;
  const size = width / columns;
  return canvas(width, Math.ceil(cells.length / columns) * size, cells.map((kept, i) => svg("rect", {
    x: (i % columns) * size, y: Math.floor(i / columns) * size, width: size - 1, height: size - 1, rx: 1,
    class: kept ? "cell busy" : "cell evicted", "--delay": `${((i * 617) % cells.length) / cells.length * playFor}ms`,
  })));
}

// A story is a table. Equal cells below one another join into one bar, and a
// value has the same colour in every variant.
export function drawStory({ columns, steps }, _width, all) {
  const values = [...new Set(all.flatMap((story) => story.steps.flatMap((step) => step.cells)))].filter(Boolean).sort();
  const used = columns.map((_, c) => c).filter((c) => all.some((story) => story.steps.some((step) => step.cells[c])));
  const cell = (s, c) => {
    const value = steps[s].cells[c];
    if (!value) return html("td", { class: "state" });
    const starts = steps[s - 1]?.cells[c] !== value;
    const ends = steps[s + 1] && steps[s + 1].cells[c] !== value;
    const style = `state held hue${values.indexOf(value) % 4}${starts ? " starts" : ""}${ends ? " ends" : ""}`;
    return html("td", { class: style }, html("span", {}, value.replace("+", " + ")));
  };
  return html("table", { class: "story" },
    html("thead", {}, html("tr", {}, used.map((c) => html("th", { scope: "col" }, columns[c])), html("td"))),
    html("tbody", {}, steps.map((step, s) => html("tr", { "--delay": `${s * 220}ms` },
      used.map((c) => cell(s, c)),
      html("td", { class: `event ${step.tone ?? ""}` }, withCode(step.text))))));
}

export function legend(kind, pictures) {
  const entries = {
    timeline: () => pictures.flat().flatMap((lane) => lane.spans),
    chart: () => pictures[0].series,
    grid: () => [{ tone: "busy", label: "an account" }, { tone: "evicted", label: "an evicted account" }],
    story: () => [],
  }[kind]();
  return html("ul", { class: "legend" }, [...Map.groupBy(entries, (entry) => entry.tone)].map(([tone, alike]) =>
    html("li", { class: tone }, [...new Set(alike.map((entry) => entry.label))].join(" / "))));
}
