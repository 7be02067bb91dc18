"use strict";
// Names come from the model, so they enter the page only as text nodes and attribute values.

const find = (selector) => document.querySelector(selector);
const report = JSON.parse(find("#data").textContent);
const chart = find("#graph svg");
const filter = find("#filter");
const inOrder = [...report.layers].sort((a, b) => a.position - b.position);
report.layers.forEach((layer, index) => (layer.rank = index + 1));
/** The layer that was clicked, until the filter is edited. */
let selected = null;

function fill(element, attributes, children) {
  for (const [key, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(key, value);
    else if (value !== null) element.setAttribute(key, value);
  }
  for (const child of children.flat()) element.append(child);
  return element;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS(chart.namespaceURI, tag), attributes, children);

const decibels = (value) => (value === null ? "\u2013" : `${value.toFixed(1)} dB`);
const percent = (share, digits = 1) => `${(100 * share).toFixed(digits)}%`;
const points = (share) => `${share > 0 ? "+" : ""}${(100 * share).toFixed(2)}`;
const short = (value) => String(Number(value.toPrecision(3)));
const clipped = (share) =>
  html("span", { class: share > 1e-3 ? "clipped" : null }, share > 0 && share < 1e-5 ? "<0.001%" : percent(share, 3));
const greatest = (values) => values.reduce((a, b) => Math.max(a, b), -Infinity);
const isolate = (text) => html("bdi", { dir: "ltr" }, text);
const name = (text) => html("span", { class: "name", title: text }, isolate(text));
const link = (layer) =>
  html("button", { class: "name", title: layer.name, click: () => select(layer) }, isolate(layer.name));

function meter(parts) {
  const bar = ([kind, share]) => html("span", { class: kind, style: `width: ${100 * share}%` });
  return html("span", { class: "meter" }, Object.entries(parts).map(bar));
}

function showSummary() {
  document.title = `qopt compare: ${report.title}`;
  find("#title").textContent = report.title;
  const tile = (label, value, note) => find("#summary").append(html("div", {}, label, html("b", {}, value), note));
  const worst = report.outputs.find((output) => output.sqnr_db === report.sqnr_db);
  const others = report.outputs.length > 1 ? [", worst of ", report.outputs.length, ": ", name(worst.name)] : [];
  tile("Output SQNR", decibels(report.sqnr_db), [`over ${report.runs} runs`, ...others]);
  if (report.top1_agreement !== null) tile("Top-1 agreement", percent(report.top1_agreement, 2), "with the float model");
  const { accuracy } = report;
  if (accuracy) {
    tile("Accuracy", percent(accuracy.quantized, 2), `${percent(accuracy.float, 2)} in float`);
    tile("Difference", `${points(accuracy.difference)} points`, `95%: ${accuracy.interval.map(points).join(" to ")}`);
  }
  tile("Time in kernels", `${short(totalTime)} ms`, `${short(report.float_ms)} ms in float`);
  find("#machine").textContent =
    `The fastest of several runs, on ${report.threads} thread(s), for the target ${report.target}.`;

  const [first] = report.layers;
  if (!first) return;
  const cause = 2 * first.weight_share > first.share ? "weights" : "activations";
  find("#finding").append(
    `The worst of ${report.layers.length} layers is `, link(first),
    `, with ${percent(first.share)} of the error, mostly from rounding its ${cause}.`);
  find("#sampling").textContent =
    `From ${report.surveyed_runs} runs, with each error traced on at least ${report.traced_runs}.`;
}

/** Round numbers that cover [low, high] in a few intervals. */
function ticks(low, high) {
  const rough = (high - low) / 4 || 1;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const spacing = unit * [1, 2, 5, 10].find((factor) => unit * factor >= rough);
  const first = Math.floor(low / spacing);
  const count = Math.max(Math.ceil(high / spacing) - first, 1) + 1;
  return Array.from({ length: count }, (_, index) => (first + index) * spacing);
}

function showChart() {
  find("#graph").hidden = inOrder.length === 0;
  if (inOrder.length === 0) return;
  const width = chart.clientWidth, left = 52, height = 290;
  const pitch = (width - left - 8) / inOrder.length;
  const x = (position) => left + (position + 0.5) * pitch;
  chart.setAttribute("height", height);
  chart.replaceChildren();
  const draw = (...parts) => chart.appendChild(svg(...parts));

  function panel(heading, top, bottom, marks, unit) {
    const y = (value) => bottom - ((value - marks[0]) / (marks.at(-1) - marks[0])) * (bottom - top);
    draw("text", { class: "heading", x: left, y: top - 8 }, heading);
    for (const mark of marks) {
      draw("line", { class: "grid", x1: left, x2: width - 8, y1: y(mark), y2: y(mark) });
      draw("text", { x: left - 6, y: y(mark) + 4, "text-anchor": "end" }, short(mark) + unit);
    }
    return y;
  }

  const measured = inOrder.filter((layer) => layer.sqnr_so_far_db !== null);
  const levels = measured.length ? measured.map((layer) => layer.sqnr_so_far_db) : [0];
  const level = panel("SQNR so far", 24, 124, ticks(-greatest(levels.map((each) => -each)), greatest(levels)), " dB");
  const corners = measured.map((layer) => [x(layer.position), level(layer.sqnr_so_far_db)]);
  draw("polyline", { class: "line", points: corners.join(" ") });
  if (pitch > 8) for (const [cx, cy] of corners) draw("circle", { class: "line", cx, cy, r: 1.5 });

  const key = (kind) => svg("tspan", { class: kind }, `\u25A0 ${kind}s`);
  const heading = ["Share of the output's error that is caused here, by ", key("weight"), " and ", key("activation")];
  const share = panel(heading, 166, 266, ticks(0, 100 * report.layers[0].share), "%");
  const thickness = Math.min(Math.max(0.7 * pitch, 2), 36);
  const bars = (from, to) =>
    inOrder
      .map((layer) => `M${x(layer.position) - thickness / 2} ${share(100 * from(layer))}` +
        `h${thickness}V${share(100 * to(layer))}h${-thickness}z`)
      .join("");
  draw("path", { class: "weight", d: bars(() => 0, (layer) => layer.weight_share) });
  draw("path", { class: "activation", d: bars((layer) => layer.weight_share, (layer) => layer.share) });
  draw("text", { x: left, y: height - 8 }, "first layer");
  draw("text", { x: width - 8, y: height - 8, "text-anchor": "end" }, "last layer");

  const cursor = draw("line", { class: "cursor", y1: 24, y2: 266 });
  function point(layer) {
    fill(cursor, { x1: x(layer.position), x2: x(layer.position) }, []);
    find("#readout").replaceChildren(
      link(layer), ` is layer ${layer.position + 1}, ranked ${layer.rank}: it causes ${percent(layer.share)}, ` +
        `and the SQNR so far is ${decibels(layer.sqnr_so_far_db)}.`);
  }
  // Where bars are thinner than a pointer, the tallest one nearby is meant.
  function locate(event) {
    const at = (event.clientX - chart.getBoundingClientRect().left - left) / pitch;
    const centre = Math.min(Math.max(Math.floor(at), 0), inOrder.length - 1);
    const reach = Math.floor(3 / pitch);
    return inOrder.slice(Math.max(centre - reach, 0), centre + reach + 1).reduce((a, b) => (b.share > a.share ? b : a));
  }
  chart.onmousemove = (event) => point(locate(event));
  chart.onclick = (event) => select(locate(event));
  point(selected ?? report.layers[0]);
}

/** Returns a function that shows the items which pass the filter, a page at a time. */
function pagedList(id, { items, names, pageSize, render }) {
  const body = find(`#${id} .body`);
  return function show(limit = pageSize) {
    const wanted = filter.value.toLowerCase();
    const found = items.filter((item) =>
      selected ? names(item).includes(selected.name)
               : names(item).some((text) => text.toLowerCase().includes(wanted)));
    if (found.length === 0) return body.replaceChildren(html("p", {}, items.length ? "None passes the filter." : "None."));
    body.replaceChildren(render(found.slice(0, limit), () => show(limit)));
    if (found.length > limit)
      body.append(html("button", { class: "more", click: () => show(4 * limit) }, `Show more (${limit} of ${found.length})`));
  };
}

/** A column is [heading, key to sort by, cell, class]. The items come sorted by the first. */
function table(id, options, columns) {
  let order = { column: columns[0], sign: 1 };
  function heading(column, refresh) {
    const [text, key, , kind = null] = column;
    function sort() {
      order = { column, sign: order.column === column ? -order.sign : 1 };
      options.items.sort((a, b) => order.sign * ((key(a) > key(b)) - (key(a) < key(b))));
      refresh();
    }
    const direction = order.column !== column ? null : order.sign > 0 ? "ascending" : "descending";
    return html("th", { class: kind, "aria-sort": direction }, html("button", { click: sort }, text));
  }
  const row = (item) =>
    html("tr", {}, columns.map(([, key, cell, kind = null]) => html("td", { class: kind }, (cell ?? key)(item))));
  const render = (items, refresh) =>
    html("table", {},
      html("thead", {}, html("tr", {}, columns.map((column) => heading(column, refresh)))),
      html("tbody", {}, items.map(row)));
  return pagedList(id, { pageSize: 15, render, ...options });
}

function histogram({ counts, span, range }) {
  const width = 240, floor = 64;
  const x = (value) => 1 + ((value - span[0]) / (span[1] - span[0] || 1)) * (width - 2);
  const [low, high] = range.map(x);
  const pitch = (width - 2) / counts.length, top = Math.log1p(greatest(counts)) || 1;
  const paths = { plain: "", clipped: "" };
  counts.forEach((count, index) => {
    const start = 1 + index * pitch, height = ((floor - 4) * Math.log1p(count)) / top;
    const isOutside = start + pitch < low + 0.5 || start > high - 0.5;
    if (count) paths[isOutside ? "clipped" : "plain"] += `M${start} ${floor}v${-height}h${pitch - 0.6}v${height}z`;
  });
  return svg("svg", { viewBox: `0 0 ${width} ${floor + 16}`, role: "img", "aria-label": "Histogram and range" },
    svg("rect", { class: "band", x: low, width: high - low, height: floor }),
    Object.entries(paths).map(([kind, d]) => svg("path", { class: kind, d })),
    [low, high].map((at) => svg("line", { class: "edge", x1: at, x2: at, y2: floor + 3 })),
    svg("text", { y: floor + 14 }, short(span[0])),
    svg("text", { x: width, y: floor + 14, "text-anchor": "end" }, short(span[1])));
}

function card(observer) {
  const line = (text) => html("p", { title: text }, text);
  const scales = {
    tensor: `scale ${short(observer.scale)}, zero point ${observer.zero_point}`,
    channel: "in codes; per-channel scales",
    dynamic: "in codes; dynamic scales",
  };
  const [{ value }, ...others] = observer.members;
  return html("figure", {},
    link(inOrder[observer.layer]),
    line(`${observer.name}: ${observer.weight ? "its weight" : value.replace(/^the result of /, "")}` +
      (others.length ? `, and ${others.length} more` : "")),
    histogram(observer),
    html("p", {}, `range ${observer.range.map(short).join(" to ")}, `, clipped(observer.clipped), " clipped"),
    line(`${observer.type}, ${scales[observer.scales]}`));
}

const totalTime = report.kernels.reduce((sum, kernel) => sum + kernel.ms, 0);
const slowest = greatest(report.kernels.map((kernel) => kernel.ms));
report.kernels.sort((a, b) => b.ms - a.ms).forEach((kernel, index) => (kernel.rank = index + 1));
report.floats.forEach((op, index) => (op.position = index + 1));
report.observers.sort((a, b) => inOrder[a.layer].rank - inOrder[b.layer].rank);
const groups = report.observers.filter((observer) => observer.members.length > 1);

const ownName = (item) => [item.name];
const observerNames = (observer) =>
  [observer.name, inOrder[observer.layer].name, ...observer.members.map((member) => member.value)];
const shares = ({ share, weight_share }) => {
  const most = report.layers[0].share || 1;
  return [percent(share), meter({ weight: weight_share / most, activation: (share - weight_share) / most })];
};
const sqnrColumn = (heading, field) =>
  [heading, (layer) => layer[field] ?? Infinity, (layer) => decibels(layer[field]), "number"];
const memberLine = ({ value, why }) => html("div", { class: "member" }, name(value), html("p", { title: why }, why));

const lists = [
  table("layers", { items: [...report.layers], names: ownName }, [
    ["Rank", (layer) => layer.rank, null, "number"],
    ["Layer", (layer) => layer.name, link],
    ["Op", (layer) => layer.op],
    ["Position", (layer) => layer.position + 1, null, "number"],
    sqnrColumn("SQNR alone", "sqnr_alone_db"),
    ["Share of the error", (layer) => layer.share, shares, "number"],
    sqnrColumn("SQNR so far", "sqnr_so_far_db"),
    ["Clipped", (layer) => layer.clipped, (layer) => clipped(layer.clipped), "number"],
  ]),
  pagedList("observers", {
    items: report.observers, names: observerNames, pageSize: 12,
    render: (items) => html("div", { class: "cards" }, items.map(card)),
  }),
  table("groups", { items: groups, names: observerNames, pageSize: 5 }, [
    ["Rank", (group) => inOrder[group.layer].rank, null, "number"],
    ["Observer", (group) => group.name, (group) => name(group.name)],
    ["Members, and why", (group) => group.members.length, (group) => group.members.map(memberLine), "prose"],
  ]),
  table("floats", { items: report.floats, names: ownName }, [
    ["#", (op) => op.position, null, "number"],
    ["Name", (op) => op.name, (op) => name(op.name)],
    ["Op", (op) => op.op],
    ["Why", (op) => op.why, null, "prose"],
  ]),
  table("kernels", { items: report.kernels, names: ownName }, [
    ["Rank", (kernel) => kernel.rank, null, "number"],
    ["Name", (kernel) => kernel.name, (kernel) => name(kernel.name || "(conversion)")],
    ["Kernel", (kernel) => kernel.kernel],
    ["Time", (kernel) => kernel.ms, (kernel) => `${kernel.ms.toFixed(4)} ms`, "number"],
    ["Share", (kernel) => kernel.ms,
      (kernel) => [percent(kernel.ms / totalTime), meter({ plain: kernel.ms / slowest })], "number"],
  ]),
];

function showAll() {
  showChart();
  for (const show of lists) show();
}

function select(layer) {
  selected = layer;
  filter.value = layer.name;
  showAll();
  find("#layers").scrollIntoView();
}

filter.addEventListener("input", () => {
  selected = null;
  showAll();
});
addEventListener("resize", showChart);
showSummary();
showAll();
