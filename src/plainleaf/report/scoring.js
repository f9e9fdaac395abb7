// The model's arithmetic, restated from Python. A browser test holds the two to the same answers.
// A row has one encoded number a predictor: NaN if missing, and -1 for a new level.

const NUMBER = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;
const MOMENT = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(?::(\d\d)(?:\.(\d{1,6}))?)?)?$/;
const LINE_VALUE = -2, LINE_MISSING = -1;
const ALARM_KINDS = ["beyond_range", "gap", "exposure", "new_category", "new_missing", "unusual_combination"];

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
  if (predictor.marks?.includes(text)) return NaN;
  if (predictor.kind === "date") return Math.floor(moment.getTime() / 864e5);
  return Number(BigInt(moment.getTime()) * 1000n + BigInt(part.padEnd(6, "0")));
}

/** The model with its nodes linked, from their list in preorder. See `_packed_nodes` in script_model.py. */
function unpacked(model) {
  const root = { condition: "all rows", depth: 0 }, waiting = [root];
  let id = 0, leaves = 0;
  const nodes = model.nodes.map((entry, position) => {
    const node = Object.assign(waiting.pop(), { id: id++, first: leaves + 1, valueText: model.values[position], rows: model.rows[position] });
    if (Array.isArray(entry)) {
      const [predictor, cut, fallback, missing = null, levels, worded] = entry, name = model.predictors[predictor].written;
      const conditions = worded ?? [`${name} ≤ ${cut}`, `${name} > ${cut}`];
      const children = conditions.map((condition) => ({ condition, parent: node, depth: node.depth + 1 }));
      node.test = { predictor, cut: Number(cut ?? Infinity), fallback: Boolean(fallback), missing, levels, children };
      waiting.push(children[1], children[0]);
    } else if (entry?.folded) {
      node.last = leaves += entry.folded;
      id += 2 * entry.folded - 2;
    } else {
      Object.assign(node, entry instanceof Object ? entry : { value: entry }, { leaf: ++leaves, last: leaves });
    }
    return node;
  });
  for (const node of nodes.toReversed()) node.last ??= node.test.children[1].last;
  return { ...model, root, nodes };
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

/** NaN where the line has no answer. */
function lineValue({ base, terms, needs, floor, log_link }, row) {
  let total = base;
  for (const [predictor, level, centre, effect] of terms) {
    const value = row[predictor];
    if (Number.isNaN(value)) total += level === LINE_MISSING ? effect : 0;
    else if (level === LINE_VALUE) total += effect * (value - centre);
    else if (level >= 0 && level === value) total += effect;
  }
  const isUnknown = (j) => {
    const levels = terms.filter(([predictor, level]) => predictor === j && level >= 0);
    return levels.length ? !levels.some(([, level]) => level === row[j]) : Number.isNaN(row[j]);
  };
  const lacksInput = needs.some(([j, ...partners]) => isUnknown(j) && !(partners.length && partners.every(isUnknown)));
  const value = log_link ? Math.exp(total) : total;
  return lacksInput || (floor > 0 && value < floor) ? NaN : value;
}

/** A value as a prediction, given the case's exposure or offset. Without one, the value itself. */
function scaled({ scale }, value, amount) {
  if (Number.isNaN(amount)) return value;
  return scale.adds ? amount + value : amount * value;
}

/** The alarm that one value raises, if any. A bound that is not known raises none. */
function alarmOn({ range, has_levels }, value) {
  if (!range) return null;
  if (Number.isNaN(value)) return range.missing === 0 ? { kind: "new_missing" } : null;
  if (has_levels) {
    const isNew = (value < 0 && (range.empty || range.low !== null)) || range.unseen.includes(value);
    return isNew ? { kind: "new_category" } : null;
  }
  if (range.empty || value < (range.low ?? -Infinity) || value > (range.high ?? Infinity)) return { kind: "beyond_range" };
  const gap = range.gaps.find(({ low, high }) => low < value && value < high);
  return gap ? { kind: "gap", gap } : null;
}

const dot = (a, b) => a.reduce((sum, value, k) => sum + value * b[k], 0);
const positionOfMost = (values) => values.indexOf(Math.max(...values));

/** The row's standard scores, with each missing one set to the likeliest value given the rest. */
function completed({ predictor, centre, scale }, precision, row) {
  const z = predictor.map((j, k) => (row[j] - centre[k]) * scale[k]), known = z.map((value) => value || 0);
  const free = z.flatMap((value, k) => (Number.isNaN(value) ? [k] : []));
  const system = free.map((k) => [...free.map((other) => precision[k][other]), -dot(precision[k], known)]);
  // Gauss-Jordan elimination, which needs no pivoting since the matrix is positive definite.
  for (let pivot = 0; pivot < free.length; pivot++) {
    const unit = system[pivot].map((value) => value / system[pivot][pivot]);
    system.forEach((own, i) => (system[i] = i === pivot ? unit : own.map((value, k) => value - own[pivot] * unit[k])));
  }
  free.forEach((k, i) => (known[k] = system[i].at(-1)));
  return known;
}

/** Nothing if the row's leverage is usual. Else the value least to be expected, and the one most at odds with it. */
function unusualPair(joint, row) {
  const { predictor, whitener, rows, limit } = joint, columns = predictor.map((_, k) => whitener.map((own) => own[k]));
  const precision = columns.map((column) => columns.map((other) => dot(column, other)));
  const z = completed(joint, precision, row), white = whitener.map((own) => dot(own, z));
  if (!((1 + dot(white, white)) / rows > limit)) return [];
  const isGiven = predictor.map((j) => !Number.isNaN(row[j]));
  const surprise = precision.map((own, k) => dot(own, z) / Math.sqrt(own[k]));
  const first = positionOfMost(surprise.map((value, k) => (isGiven[k] ? Math.round(Math.abs(value) * 1e6) : -1)));
  const pull = z.map((value, k) => (isGiven[k] && k !== first ? precision[first][k] * value * Math.sign(surprise[first]) : -Infinity));
  return [first, ...(pull.some(Number.isFinite) ? [positionOfMost(pull)] : [])].map((k) => predictor[k]);
}

/** Every alarm that the case raises, the gravest first. `about` lists the predictors behind each. */
function alarmsFor(model, row, amount) {
  const alarms = model.predictors.flatMap((predictor, j) => {
    const alarm = alarmOn(predictor, row[j]);
    return alarm ? [{ ...alarm, about: [j] }] : [];
  });
  if (!alarms.length && model.joint) {
    const about = unusualPair(model.joint, row);
    if (about.length) alarms.push({ kind: "unusual_combination", about });
  }
  if (amount > (model.scale?.limit ?? Infinity)) alarms.push({ kind: "exposure", about: [] });
  return alarms.sort((a, b) => ALARM_KINDS.indexOf(a.kind) - ALARM_KINDS.indexOf(b.kind));
}

/** The verdict, named as the audit names it. */
function support(model, steps, [gravest]) {
  if (gravest) return ["gap", "exposure"].includes(gravest.kind) ? "beyond_range" : gravest.kind;
  if (!model.has_ranges) return "unknown";
  if (model.has_joint && !model.joint) return "not_checked";
  // A stated range says nothing of missing values, or of levels that no rule names.
  const j = steps.find(({ unseen }) => unseen)?.predictor;
  return model.predictors[j]?.range.missing === null ? "unknown" : "no_alarm";
}
