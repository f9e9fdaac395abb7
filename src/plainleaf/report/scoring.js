// The model's arithmetic, restated from Python. A browser test holds the two to the same answers.
// A row has one encoded number a predictor: NaN if missing, and -1 for a new level.

const NUMBER = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;
const MOMENT = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(?::(\d\d)(?:\.(\d{1,6}))?)?)?$/;
const LINE_VALUE = -2, LINE_MISSING = -1;

/** What was typed, encoded. Undefined unless it is written in the one form that cannot be misread. */
function encoded(predictor, typed) {
  const text = typed.trim();
  if (text === "") return NaN;
  if (predictor.choices) return Number(text);
  if (predictor.kind === "numeric") {
    if (!NUMBER.test(text) || !Number.isFinite(Number(text))) return undefined;
    return predictor.marks?.includes(Number(text)) ? NaN : Number(text);
  }
  const [, day, time = "00:00", second = "00", part = ""] = MOMENT.exec(text) ?? [];
  const written = `${day}T${time}:${second}.000Z`, moment = new Date(written);
  if (Number.isNaN(moment.getTime()) || moment.toISOString() !== written) return undefined;
  if (day < "0001") return undefined;
  if (predictor.marks.includes(text)) return NaN;
  if (predictor.kind === "date") return Math.floor(moment.getTime() / 864e5);
  return Number(BigInt(moment.getTime()) * 1000n + BigInt(part.padEnd(6, "0")));
}

/** The root, from nodes in preorder. See `_packed_nodes` in case.py. */
function unpacked({ nodes, predictors }) {
  const root = {}, waiting = [root];
  let id = 0, leaves = 0;
  for (const entry of nodes) {
    const node = Object.assign(waiting.pop(), { id: id++ });
    if (Array.isArray(entry)) {
      const [predictor, cut, fallback, missing = null, levels, worded] = entry, name = predictors[predictor].written;
      const children = (worded ?? [`${name} ≤ ${cut}`, `${name} > ${cut}`]).map((condition) => ({ condition }));
      node.test = { predictor, cut: Number(cut ?? Infinity), fallback: Boolean(fallback), missing, levels, children };
      waiting.push(children[1], children[0]);
    } else if (entry?.folded) {
      node.leaves = `leaves ${leaves + 1} to ${leaves += entry.folded}`;
      id += 2 * entry.folded - 2;
    } else {
      Object.assign(node, entry?.equation ? entry : { value: entry }, { leaf: ++leaves });
    }
  }
  return root;
}

function side({ cut, levels, missing, fallback }, value) {
  if (Number.isNaN(value)) return { left: missing ?? fallback, unseen: missing === null };
  if (!levels) return { left: value <= cut, unseen: false };
  return { left: levels[value] ?? fallback, unseen: !(value in levels) };
}

/** The steps from the root. The last node is a leaf, or a branch that the page does not hold. */
function route(root, row) {
  const steps = [{ node: root }];
  for (let test = root.test; test; test = steps.at(-1).node.test) {
    const { left, unseen } = side(test, row[test.predictor]);
    steps.push({ node: test.children[left ? 0 : 1], predictor: test.predictor, unseen });
  }
  return steps;
}

function leafValue({ equation, value }, row) {
  if (!equation) return value ?? NaN;
  let total = equation.intercept ?? NaN;
  for (const { predictor, slope, centre, low, high, unit } of equation.slopes) {
    const held = Math.min(Math.max(row[predictor], low ?? -Infinity), high ?? Infinity);
    if (!Number.isNaN(held)) total += slope * ((held - centre) / unit);
  }
  for (const { predictor, levels, amounts, missing } of equation.offsets) {
    total += Number.isNaN(row[predictor]) ? missing : amounts[levels.indexOf(row[predictor])] ?? 0;
  }
  return Math.max(total, equation.floor ?? -Infinity);
}

function lineValue(line, row) {
  let total = line.base;
  for (const [predictor, level, centre, effect] of line.terms) {
    const value = row[predictor];
    if (Number.isNaN(value)) total += level === LINE_MISSING ? effect : 0;
    else if (level === LINE_VALUE) total += effect * (value - centre);
    else if (level >= 0 && level === value) total += effect;
  }
  return line.log_link ? Math.exp(total) : total;
}

/** The alarm that one value raises, if any. A bound that is not known raises none. */
function alarm({ range, has_levels }, value) {
  if (!range) return null;
  if (Number.isNaN(value)) return range.missing === 0 ? "new_missing" : null;
  if (has_levels) return (value < 0 && (range.empty || range.low !== null)) || range.unseen.includes(value) ? "new_category" : null;
  const beyond = range.empty || value < (range.low ?? -Infinity) || value > (range.high ?? Infinity);
  return beyond ? "beyond_range" : null;
}

/** Leverage on the values that the row has: each missing one takes whatever value is nearest. */
function leverage({ predictor, centre, scale, whitener, rows }, row) {
  const dot = (a, b) => a.reduce((sum, value, k) => sum + value * b[k], 0);
  const less = (a, b) => { const along = dot(a, b) / dot(b, b); return a.map((value, k) => value - along * b[k]); };
  const z = predictor.map((j, k) => (row[j] - centre[k]) * scale[k]), free = [];
  z.forEach((value, k) => Number.isNaN(value) && free.push(free.reduce(less, whitener.map((own) => own[k]))));
  const rest = free.reduce(less, whitener.map((own) => dot(own, z.map((value) => value || 0))));
  return (1 + dot(rest, rest)) / rows;
}

/** The first alarm that applies, and the predictors that it is about. */
function verdict(model, steps, row) {
  if (!model.has_ranges) return { support: "unknown", about: [] };
  const alarms = model.predictors.map((predictor, j) => alarm(predictor, row[j]));
  for (const support of ["beyond_range", "new_category", "new_missing"]) {
    const about = alarms.flatMap((raised, j) => (raised === support ? [j] : []));
    if (about.length) return { support, about };
  }
  if (model.has_joint && !model.joint) return { support: "not_checked", about: [] };
  if (model.joint && leverage(model.joint, row) > model.joint.limit) return { support: "unusual_combination", about: [] };
  // A stated range says nothing of missing values, or of levels that no rule names.
  const j = steps.find(({ unseen }) => unseen)?.predictor;
  return { support: model.predictors[j]?.range.missing === null ? "unknown" : "no_alarm", about: [] };
}
