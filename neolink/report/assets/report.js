"use strict";
// Nodes are places in `data.names`: first the drawn, then the other searchable, then the rest.
// The user's text only ever enters the page as text nodes.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const map = byId("map");
const picture = map.querySelector("svg");
const shapes = [...picture.querySelector(".nodes").children];
const labels = [...picture.querySelector(".labels").children];
const MOST_MATCHES = 8;
const MOST_ZOOM = 16;
const [OUT, IN] = [1, 2];

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}
const html = (name, attributes, ...children) =>
  fill(document.createElement(name), attributes, children);
const svg = (name, attributes, ...children) =>
  fill(document.createElementNS(picture.namespaceURI, name), attributes, children);
const count = (n, thing) => `${n.toLocaleString("en")} ${thing}${n === 1 ? "" : "s"}`;
const dotted = (parts) =>
  parts.flatMap((part, i) => [i ? " · " : "", html("span", { class: "part" }, part)]);
const opens = (node) => (node < data.entries.length ? { "data-node": node } : {});
const nameOf = (node) => html(node < data.entries.length ? "button" : "span", opens(node), data.names[node]);

// The picture: zoom, drag, hover and focus.

const { width, height } = picture.viewBox.baseVal;
const view = { x: width / 2, y: height / 2, zoom: 1 };
let near = null;

function showView() {
  const [w, h] = [width / view.zoom, height / view.zoom];
  view.x = Math.min(Math.max(view.x, w / 2), width - w / 2);
  view.y = Math.min(Math.max(view.y, h / 2), height - h / 2);
  picture.setAttribute("viewBox", `${view.x - w / 2} ${view.y - h / 2} ${w} ${h}`);
  map.style.setProperty("--zoom", view.zoom);
  map.style.setProperty("--zoom-root", Math.sqrt(view.zoom));
  labels.forEach((label, node) => {
    const shown = near ? near.has(node) : label.dataset.zoom <= view.zoom;
    label.setAttribute("display", shown ? "inline" : "none");
  });
  if (near) hideCoveredLabels();
}

function hideCoveredLabels() {
  const kept = [];
  for (const node of near) {
    const a = labels[node].getBoundingClientRect();
    const covers = (b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
    if (kept.some(covers)) labels[node].setAttribute("display", "none");
    else kept.push(a);
  }
}

function zoomBy(factor, event) {
  const at = event
    ? new DOMPoint(event.clientX, event.clientY).matrixTransform(picture.getScreenCTM().inverse())
    : view;
  const zoom = Math.min(Math.max(view.zoom * factor, 1), MOST_ZOOM);
  const stay = view.zoom / zoom;
  Object.assign(view, { x: at.x + (view.x - at.x) * stay, y: at.y + (view.y - at.y) * stay, zoom });
  if (near && !event) Object.assign(view, centreOf([...near][0]));
  showView();
}

function centreOf(node) {
  const box = shapes[node].getBBox();
  return { x: box.x + box.width / 2, y: box.y + box.height / 2 };
}

const line = (a, b, attributes) => svg("line", { x1: a.x, y1: a.y, x2: b.x, y2: b.y, ...attributes });

function focusOn(node) {
  const drawn = (other) => other < shapes.length;
  const lines = [];
  near = null;
  if (node !== null && drawn(node)) {
    const [linked, suggested] = ["neighbours", "suggested"].map((part) => data.entries[node][part].filter(drawn));
    near = new Set([node, ...suggested, ...linked]);
    const from = centreOf(node);
    lines.push(...linked.map((other) => line(from, centreOf(other), { "stroke-opacity": 0.45 })));
    lines.push(...suggested.map((other) => line(from, centreOf(other), { class: "dashed" })));
    Object.assign(view, from);
  }
  picture.querySelector(".focus").replaceChildren(...lines);
  map.classList.toggle("focused", near !== null);
  shapes.forEach((shape, other) => {
    shape.classList.toggle("near", near !== null && near.has(other));
    shape.classList.toggle("chosen", other === node);
  });
  showView();
}

let dragged = 0;
picture.addEventListener("pointerdown", () => (dragged = 0));
picture.addEventListener("pointermove", (event) => {
  const node = shapes.indexOf(event.target);
  const tip = byId("tip");
  tip.hidden = node < 0;
  tip.textContent = data.names[node] ?? "";
  Object.assign(tip.style, { left: `${event.clientX + 12}px`, top: `${event.clientY + 12}px` });
  if (event.buttons !== 1) return;
  const scale = picture.getScreenCTM().a;
  dragged += Math.hypot(event.movementX, event.movementY);
  view.x -= event.movementX / scale;
  view.y -= event.movementY / scale;
  showView();
});
picture.addEventListener("pointerleave", () => (byId("tip").hidden = true));
picture.addEventListener("click", (event) => {
  const node = shapes.indexOf(event.target);
  if (dragged < 5) select(node >= 0 && node < data.entries.length ? node : null);
});
picture.addEventListener("dblclick", (event) => zoomBy(2, event));
picture.addEventListener("wheel", (event) => {
  if (!event.ctrlKey && !event.metaKey) return; // A plain wheel scrolls the page.
  event.preventDefault();
  zoomBy(Math.exp(-Math.max(-40, Math.min(event.deltaY, 40)) / 100), event);
}, { passive: false });
byId("zoom-in").addEventListener("click", () => zoomBy(2));
byId("zoom-out").addEventListener("click", () => zoomBy(0.5));
byId("reset").addEventListener("click", () => {
  view.zoom = 1;
  select(null);
});

// One node: its neighbourhood, its list and the reasons.

function dot(node, { x, y }, r) {
  const colour = data.colours[data.colour[node]];
  return data.isItem[node]
    ? svg("rect", { x: x - r, y: y - r, width: 2 * r, height: 2 * r, fill: colour })
    : svg("circle", { cx: x, cy: y, r, fill: colour });
}

function labelled(node, at, side, mark = "") {
  const letters = [...data.names[node]];
  const most = data.names[node] === data.names[node].toUpperCase() ? 19 : 24;
  const name = letters.length > most ? letters.slice(0, most - 1).join("") + "…" : data.names[node];
  const place = { x: at.x + 9 * side, y: at.y + 4, "text-anchor": side < 0 ? "end" : "start" };
  return svg("g", opens(node), svg("title", {}, data.names[node]), dot(node, at, 4.5), svg("text", place, name + mark));
}

const leadingTo = (entry, rank) => entry.neighbours.filter((_, i) => (entry.through[rank] >> i) & 1);

function neighbourhood(node, entry) {
  const [row, top, left, right] = [16, 22, 180, 350];
  const rows = Math.max(entry.neighbours.length, entry.suggested.length, 2);
  const spot = (nodes, other, x) => ({ x, y: top + (row * rows * (nodes.indexOf(other) + 0.5)) / nodes.length });
  const onLeft = (other) => spot(entry.neighbours, other, left);
  const onRight = (other) => spot(entry.suggested, other, right);
  const middle = { x: (left + right) / 2, y: top + (row * rows) / 2 };
  const arrow = (i) => ({ [OUT]: " ←", [IN]: " →", [OUT + IN]: " ↔" })[entry.ways?.[i]];
  const shown = entry.neighbours.length < entry.degree ? `${entry.neighbours.length} of ` : "";
  const heading = (text, x, anchor) => svg("text", { x, y: 13, "text-anchor": anchor, class: "heading" }, text);
  return svg(
    "svg",
    { viewBox: `0 0 530 ${top + row * rows + 4}`, role: "img", "aria-label": "Neighbourhood" },
    heading(shown + count(entry.degree, "neighbour"), left + 5, "end"),
    heading(entry.suggested.length ? "Suggested" : "", right - 5, "start"),
    ...entry.suggested.flatMap((other, rank) =>
      leadingTo(entry, rank).map((mutual) => line(onLeft(mutual), onRight(other), { class: "through", "data-rank": rank })),
    ),
    ...entry.neighbours.map((other) => line(middle, onLeft(other), {})),
    ...entry.suggested.map((other) => line(middle, onRight(other), { class: "dashed" })),
    ...entry.neighbours.map((other, i) => labelled(other, onLeft(other), -1, arrow(i))),
    ...entry.suggested.map((other) => labelled(other, onRight(other), 1)),
    dot(node, middle, 11),
  );
}

function reasons(entry, rank) {
  const [, basis, mutual, paths, jaccard, adamicAdar, phrase] = entry.why[rank];
  const bases = { attributes: "similar attributes", context: "shared context", popularity: "popular" };
  const through = leadingTo(entry, rank).map((node) => data.names[node]);
  const told = phrase.startsWith("mutual ") && through.length ? "" : phrase || bases[basis];
  const parts = told ? [told] : [];
  if (mutual || through.length) {
    const named = through.slice(0, 2);
    const more = Math.max(mutual, through.length) > named.length ? "; …" : "";
    const how = mutual ? count(mutual, "mutual neighbour") : "through";
    parts.push(named.length ? `${how}: ${named.join("; ")}${more}` : how);
  } else if (paths) parts.push(count(paths, "three-step path"));
  if (jaccard) parts.push(`Jaccard ${jaccard.toFixed(2)}`);
  if (adamicAdar) parts.push(`Adamic-Adar ${adamicAdar.toFixed(2)}`);
  return dotted(parts);
}

function suggestionList(node, entry) {
  if (!entry.suggested.length) {
    return html("p", {}, data.isItem[node] ? "Items are suggested to users, and have no list." : "No suggestions.");
  }
  const light = (rank) => {
    for (const tie of byId("node").querySelectorAll(".through")) {
      tie.classList.toggle("lit", Number(tie.dataset.rank) === rank);
    }
  };
  const rows = entry.suggested.map((other, rank) => {
    const score = entry.why[rank][0];
    const who = html("td", {}, `${rank + 1}. `, nameOf(other), html("small", {}, ...reasons(entry, rank)));
    const row = html("tr", {}, who, html("td", {}, score === null ? "n/a" : score.toPrecision(3)));
    row.addEventListener("pointerenter", () => light(rank));
    row.addEventListener("pointerleave", () => light(null));
    return row;
  });
  const head = html("tr", {}, html("th", {}, "Suggestion and reasons"), html("th", {}, "Score"));
  return html("table", {}, html("thead", {}, head), html("tbody", {}, ...rows));
}

function identity(node) {
  const key = data.keys[node] === data.names[node] ? "" : data.keys[node];
  return html("small", {}, ` ${data.kinds[node]} ${key}`.trimEnd());
}

function select(node) {
  byId("matches").replaceChildren();
  byId("central").hidden = node !== null;
  byId("search").value = node === null ? "" : data.names[node];
  byId("panel").scrollTop = 0;
  focusOn(node);
  if (node === null) return byId("node").replaceChildren();
  const entry = data.entries[node];
  const facts = data.measures.map((name, i) => `${name} ${entry.measures[i]}`);
  if (node >= shapes.length) facts.push("not in the picture's sample");
  byId("node").replaceChildren(
    html("h2", {}, data.names[node], identity(node)),
    html("p", {}, ...dotted(facts)),
    neighbourhood(node, entry),
    suggestionList(node, entry),
  );
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("[data-node]");
  if (link) select(Number(link.dataset.node));
});

// Search, whatever the letter case and accents. Whole matches come first.

const fold = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().trim();
const spellings = data.keys.map((key, node) => [fold(data.names[node]), fold(key)]);

function matches(query) {
  const words = query.split(/\s+/);
  const nodes = [...spellings.keys()];
  const whole = nodes.filter((node) => spellings[node].includes(query));
  const partly = nodes.filter((node) => words.every((word) => spellings[node].join(" ").includes(word)));
  return [...new Set([...whole, ...partly])];
}

byId("search").addEventListener("input", (event) => {
  const query = fold(event.target.value);
  if (!event.target.value) return select(null);
  const found = matches(query);
  const rows = found.slice(0, MOST_MATCHES).map((node) => html("li", {}, nameOf(node), identity(node)));
  if (found.length > MOST_MATCHES) rows.push(html("li", {}, `and ${found.length - MOST_MATCHES} more`));
  byId("matches").replaceChildren(...(rows.length ? rows : [html("li", {}, "No node in this report matches.")]));
});
byId("search").addEventListener("keydown", (event) => {
  if (event.key === "Enter") byId("matches").querySelector("button")?.click();
});
