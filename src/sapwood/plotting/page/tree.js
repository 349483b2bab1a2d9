// The slider, the path of a case, and the rules. Users' text goes in only as text nodes.
const part = (id) => document.getElementById(id);
const { stops, fitted, nodes, columns, missing, gaps, texts } = JSON.parse(part("data").textContent);
const RULES_AT_A_TIME = 50, RULES_IN_PRINT = 2000;
const FEW_FIELDS = 12; // of more, the form shows those that the path asks for
const zoom = new Zoom(part("drawing"), part("zoom-in"), part("zoom-out"));
const fields = {};
const hasSurrogates = nodes.tests.some((tests) => tests.length > 1);

let place = fitted; // the slider's stop
let cut = new Set(); // the splits that are leaves at this stop
let chosen = 0; // the node at the end of the path
let entered = false; // whether the form chose it
let listed = RULES_AT_A_TIME;
let printing = false;

function make(name, properties, ...children) {
  const element = Object.assign(document.createElement(name), properties);
  element.append(...children);
  return element;
}

const figure = (number) => number.toLocaleString("en-US");
const plural = (count, one, many) => `${figure(count)} ${count === 1 ? one : many}`;
const isLeaf = (node) => nodes.right[node] < 0 || cut.has(node);

function shareOf(node) {
  const share = (100 * nodes.rows[node]) / nodes.rows[0];
  return share < 0.5 ? "<1%" : share >= 99.5 && node ? ">99%" : `${Math.round(share)}%`;
}

function outcome(node) {
  const [label, detail] = (stops[place].outcome ?? nodes.outcome)[node].map((text) => texts[text]);
  return [make("b", {}, label), ...(detail ? [" ", make("small", {}, `(${detail})`)] : [])];
}

// From the root to a node, or to the leaf that holds it at this stop. Nodes are in preorder.
function pathTo(node) {
  const path = [0];
  for (let at = 0; at !== node && !isLeaf(at); path.push(at)) {
    at = node < nodes.right[at] ? at + 1 : nodes.right[at];
  }
  return path;
}

function leavesBelow(top) {
  const leaves = [], waiting = [top];
  while (waiting.length) {
    const node = waiting.pop();
    if (isLeaf(node)) leaves.push(node);
    else waiting.push(nodes.right[node], node + 1);
  }
  return leaves;
}

function clause(node) {
  const [brief, full] = nodes.clause[node].map((text) => texts[text]);
  const span = make("span", {}, printing ? full : brief);
  if (span.textContent !== full) {
    const onclick = () => {
      span.replaceChildren(full);
      span.tabIndex = -1;
      span.focus();
    };
    span.append(" ", make("button", { className: "link", onclick }, "show all"));
  }
  return span;
}

function ruleRow(leaf) {
  const lastOfEach = new Map(pathTo(leaf).slice(1).map((node) => [nodes.key[node], node]));
  const tests = [...lastOfEach.values()].flatMap((node) => [" ", make("em", {}, "and"), " ", clause(node)]);
  const row = make(
    "tr",
    {},
    make("td", {}, ...outcome(leaf)),
    make("td", {}, figure(nodes.rows[leaf])),
    make("td", {}, shareOf(leaf)),
    make("td", {}, ...(leaf ? tests.slice(3) : ["always"])),
  );
  row.dataset.node = leaf;
  return row;
}

function showRules() {
  const top = printing ? 0 : chosen, leaves = leavesBelow(top);
  leaves.sort((a, b) => nodes.rows[b] - nodes.rows[a]);
  const shown = leaves.slice(0, printing ? RULES_IN_PRINT : listed), rest = leaves.length - shown.length;
  part("rules").replaceChildren(...shown.map(ruleRow));
  part("ruled").textContent = [
    rest ? `${figure(shown.length)} of the ` : "The ",
    leaves.length > 1 ? `${figure(leaves.length)} leaves` : "leaf",
    top ? " at the end of the path above" : " of the tree",
    leaves.length > 1 ? ", largest first." : ".",
    hasSurrogates ? " For a missing value surrogates come first; the path above lists them." : "",
    gaps && ` ${gaps}.`,
  ].join("");
  part("whole").hidden = !top;
  part("more").hidden = !rest;
  part("more").textContent = `Show ${figure(Math.min(rest, listed))} more`;
}

function stepButton(node, remark) {
  const facts = [plural(nodes.rows[node], "row", "rows")];
  if (!isLeaf(node)) facts.push(plural(leavesBelow(node).length, "leaf", "leaves"));
  return make(
    "button",
    { className: "step", onclick: () => choose(node, true) },
    make("span", {}, node ? texts[nodes.step[node]] : "All rows"),
    make("small", {}, ...outcome(node), ` · ${facts.join(" · ")}`),
    ...(remark ? [make("mark", {}, remark)] : []),
  );
}

// Takes the entered case to its leaf, and says at which steps a value was lacking.
function routeCase() {
  const values = {}, remarks = new Map();
  const names = (test) => columnsOf(test).map((column) => columns[column].name).join(", ");
  for (const [column, field] of Object.entries(fields)) {
    values[column] = numberIn(field, columns[column].kind, missing);
  }
  for (chosen = 0; !isLeaf(chosen); ) {
    const tests = nodes.tests[chosen], { child, by } = childFor(nodes, chosen, values);
    const lacking = values[tests[0].column] >= 0 ? "No training row here had this level of" : "No value for";
    const way = by < 0 ? "it goes the way of missing values" : `${names(tests[by])} decides`;
    if (by) remarks.set(child, `${lacking} ${names(tests[0])}, so ${way}.`);
    chosen = child;
  }
  return remarks;
}

function showPath() {
  const remarks = entered ? routeCase() : new Map(), path = pathTo(chosen);
  chosen = path.at(-1);
  part("path").replaceChildren(...path.map((node) => make("li", {}, stepButton(node, remarks.get(node)))));
  const children = isLeaf(chosen) ? [] : [chosen + 1, nodes.right[chosen]];
  part("choices").replaceChildren(...children.map((node) => stepButton(node)));
  const faulty = Object.keys(fields).find((column) => fields[column].validity.badInput);
  let result = isLeaf(chosen) ? ["Prediction: ", ...outcome(chosen)] : [];
  if (entered && faulty) result = [`The value of ${columns[faulty].name} cannot be read.`];
  part("result").replaceChildren(...result);
  part("result").dataset.node = chosen;
  part("case").classList.toggle("unused", !chosen);
  const testsAt = (node) => nodes.tests[node].slice(0, remarks.has(path[path.indexOf(node) + 1]) ? undefined : 1);
  const asked = new Set(path.flatMap((node) => (isLeaf(node) ? [] : testsAt(node).flatMap(columnsOf))));
  for (const [column, field] of Object.entries(fields)) {
    field.parentNode.classList.toggle("asked", asked.has(Number(column)));
    field.parentNode.classList.toggle("filled", field.value !== "");
  }
  for (const box of part("drawing").querySelectorAll("[data-node]")) {
    box.classList.toggle("on", chosen > 0 && path.includes(Number(box.dataset.node)));
  }
  listed = RULES_AT_A_TIME;
  showRules();
}

function choose(node, focus) {
  [chosen, entered] = [node, false];
  showPath();
  if (focus) (part("choices").firstChild ?? part("result")).focus();
  remember();
}

function showStop(wanted) {
  place = wanted;
  const stop = stops[place], size = plural(stop.leaves, "leaf", "leaves");
  cut = new Set(stop.cut);
  part("slider").value = place;
  part("slider").setAttribute("aria-valuetext", size + (stop.near ? ", within one standard error" : ""));
  part("size").textContent = size;
  part("figures").textContent = stop.scores;
  const standing = stop.near ? "Within one standard error of the lowest loss." : "More than one standard error above the lowest loss.";
  part("standing").textContent = stop.best ? "The lowest loss." : stop.compared ? standing : "";
  part("standing").className = stop.near ? "near" : "";
  const code = (text) => make("code", {}, text);
  const ways = [code(`model.prune(n_leaves=${stop.leaves})`), " or ", code(`sapwood prune MODEL --leaves ${stop.leaves} -o OUT`)];
  part("code").replaceChildren(...(place === fitted ? ["This is the fitted tree."] : ["Not the fitted tree. To get it: ", ...ways]));
  part("drawing").innerHTML = stop.drawing;
  part("printed").innerHTML = stop.printed ?? stop.drawing;
  part("folded").className = part("drawing").querySelector("[stroke-dasharray]") ? "" : stop.printed ? "paper" : "never";
  stop.marks.forEach((point, series) => {
    const mark = part("marks").children[series];
    mark.setAttribute("visibility", point ? "visible" : "hidden");
    mark.setAttribute("cx", point?.[0] ?? 0);
    mark.setAttribute("cy", point?.[1] ?? 0);
  });
  zoom.refresh();
  showPath();
}

// For Back and Reload. A case's values are never kept.
function remember() {
  history.replaceState({ place, chosen: entered ? 0 : chosen, stops: stops.length }, "");
}

function makeField([column, { name, kind, levels }]) {
  const [type, , hint] = QUANTITIES[kind] ?? [];
  const options = (kind === "boolean" ? ["false", "true"] : levels).map((level, code) => new Option(level, code));
  const field = type ? make("input", { type, step: "any" }) : make("select", {}, new Option("", ""));
  for (const option of options) field.append(option);
  fields[column] = Object.assign(field, { name: `column-${column}` });
  return make("label", {}, make("span", {}, name + (hint ?? "")), field);
}

function pressDrawing(event) {
  const box = event.target.closest("[data-node]"), byKey = event.type === "keydown";
  if (byKey && !(box && ["Enter", " "].includes(event.key))) return;
  event.preventDefault();
  if (box && (byKey || !zoom.tiny)) choose(Number(box.dataset.node), true);
  else zoom.set(!zoom.zoomed, [event.clientX, event.clientY]);
}

function moveTo(wanted) {
  showStop(wanted);
  remember();
}

const simplest = stops.findIndex((stop) => stop.near);
for (const entry of Object.entries(columns).sort(([, a], [, b]) => a.rank - b.rank)) {
  part("fields").append(makeField(entry));
}
part("every").hidden = !part("fields").classList.toggle("few", Object.keys(fields).length > FEW_FIELDS);
part("every").onclick = () => {
  part("every").textContent = part("fields").classList.toggle("few") ? "Show all columns" : "Show only the path's";
};
stops.forEach((stop, at) => {
  const style = `left:${(100 * at) / (stops.length - 1 || 1)}%`;
  part("ticks").append(make("i", { className: stop.near ? "near" : "", style }));
});
part("slider").max = stops.length - 1;
part("slider").oninput = (event) => moveTo(Number(event.target.value));
part("reset").onclick = () => moveTo(fitted);
part("simplest").onclick = () => moveTo(simplest);
part("simplest").hidden = simplest < 0;
part("drawing").onclick = part("drawing").onkeydown = pressDrawing;
part("form").oninput = () => {
  entered = true;
  showPath();
};
part("form").onsubmit = (event) => event.preventDefault();
part("form").onreset = () => setTimeout(choose, 0, 0); // once the fields are empty
part("whole").onclick = () => choose(0);
part("more").onclick = () => {
  listed *= 2;
  showRules();
};
for (const type of ["beforeprint", "afterprint"]) {
  addEventListener(type, () => {
    printing = type === "beforeprint";
    showRules();
  });
}
if (history.state?.stops === stops.length && history.state.chosen < nodes.rows.length) {
  ({ place, chosen } = history.state);
}
showStop(place);
