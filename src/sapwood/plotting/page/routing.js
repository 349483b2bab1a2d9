// Sends a case down the tree as `predict` does: see child_for in the core's tree/nodes.pxd.
// A case maps a column's position to the number that the core reads, with NaN for a missing one.

// 0 for left, 1 for right, or null if the test has no answer.
function answer(test, values) {
  let value = values[test.column];
  if (test.sides) {
    const side = test.sides.findIndex((levels) => levels.includes(value));
    return side < 0 ? null : side;
  }
  if (test.terms) {
    value = 0;
    for (const [column, weight, fill] of test.terms) {
      value += weight * (Number.isNaN(values[column]) ? (fill ?? NaN) : values[column]);
    }
  }
  return Number.isNaN(value) ? null : (value > Number(test.cut)) ^ (test.reversed ?? 0);
}

// The child that a case goes to, and which of the node's tests decided: -1 if none could.
function childFor(nodes, node, values) {
  const answers = nodes.tests[node].map((test) => answer(test, values));
  const by = answers.findIndex((side) => side !== null);
  const right = by < 0 ? !nodes.missingLeft[node] : answers[by];
  return { child: right ? nodes.right[node] : node + 1, by };
}

function columnsOf(test) {
  return test.terms ? test.terms.map(([column]) => column) : [test.column];
}

// For each kind of quantity: its field's type, the field's units in one of the core's, and a hint.
const QUANTITIES = {
  number: ["number", 1, ""],
  duration: ["number", 1, " (seconds)"],
  date: ["date", 86400000, ""],
  datetime: ["datetime-local", 1000, " (UTC, if it has a zone)"],
  time: ["time", 1000, ""],
};

// `missing` lists the numbers that stood for a missing value in training.
function numberIn(field, kind, missing) {
  if (!(kind in QUANTITIES)) return field.value === "" ? NaN : Number(field.value);
  const value = field.valueAsNumber / QUANTITIES[kind][1];
  return kind === "number" && missing.includes(value) ? NaN : value;
}
