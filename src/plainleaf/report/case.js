// Try a case: the form, and the answer in words.

const FORMS = { numeric: "a plain number, such as 1234.5", date: "a date, as YYYY-MM-DD", datetime: "a time in UTC, as YYYY-MM-DD HH:MM:SS" };
const FIELDS_SHOWN = 12;
const WITHOUT_ALARM = {
  no_alarm: "No alarm: each value lies within what the model knows of its training data.",
  not_checked: "Each value lies within its training range. With so many predictors, this page cannot check their combination; plainleaf explain can.",
  unknown: "The model does not know enough about its training data to say whether that data covers this case.",
};

class Field {
  constructor(column) {
    this.column = column;
    this.input = element(column.choices ? "select" : "input", column.choices ? {} : { placeholder: column.blank ?? "missing" });
    for (const [value, label] of column.choices ?? []) this.input.append(new Option(label, value));
    this.input.value = column.start;
    this.input.dataset.name = column.name;
    this.label = element("label", {}, column.name, this.input, element("small", {}, column.hint));
  }

  /** Undefined if what was typed cannot be read. */
  get value() {
    const value = encoded(this.column, this.input.value);
    return value < (this.column.least ?? -Infinity) ? undefined : value;
  }

  get typed() {
    return this.input.selectedOptions?.[0].text ?? (this.input.value.trim() || "missing");
  }
}

function answerFor(model, fields, scale) {
  const all = scale ? [...fields, scale] : fields;
  for (const { input, value } of all) input.setAttribute("aria-invalid", value === undefined);
  const wrong = all.find(({ value }) => value === undefined)?.column;
  if (wrong) return { steps: [], problem: `Write ${wrong.name} as ${FORMS[wrong.kind]}${wrong.least === 0 ? " (0 or more)" : ""}, or leave it empty.` };
  const row = fields.map(({ value }) => value), steps = route(model.root, row), end = steps.at(-1).node;
  if (!end.leaf) return { steps, problem: `This case goes on into ${leavesText(end)}, which this page has no room for. plainleaf explain gives its answer.` };
  const amount = scale?.value ?? NaN, value = leafValue(end, row), alarms = alarmsFor(model, row, amount);
  const line = model.line ? scaled(model, lineValue(model.line, row), amount) : NaN;
  return { steps, leaf: end.leaf, value, prediction: scaled(model, value, amount), line, alarms, support: support(model, steps, alarms) };
}

function alarmText(model, fields, scale, { kind, about, gap }) {
  if (kind === "exposure") return `${scale.column.name} = ${scale.typed} is far above any exposure in training, where the most was ${shown(model.scale.most, 6)}. Check that it is in the same unit.`;
  const [first, second] = about.map((j) => `${model.predictors[j].name} = ${fields[j].typed}`);
  const { name, training } = model.predictors[about[0]];
  const words = {
    beyond_range: `${first} is outside the training data (${training}).`,
    gap: `${first} lies in a gap in the training data, which had no value between ${gap?.between}.`,
    new_category: `${name} has a level that was not in the training data.`,
    new_missing: `${name} is missing, but it was never missing in the training data.`,
    unusual_combination: second ? `${first} and ${second} are an unusual combination: the training data had few cases like it.` : `${first} is unusual, given the other values.`,
  }[kind];
  return about.some((j) => model.predictors[j].used) ? words : `${words} The tree does not use ${second ? "them" : name}.`;
}

function figureParts(model, scale, { steps, leaf, value, prediction, line }) {
  const isScaled = scale && !Number.isNaN(scale.value), text = (number) => shown(number, model.digits);
  const what = scale && !isScaled ? model.value_name : "prediction";
  const figure = (name, number) => element("div", {}, element("dt", {}, ...name), element("dd", {}, text(number)));
  const figures = element("dl", {}, figure([`the tree's ${what}, from `, leafLink(leaf)], prediction));
  if (model.line) figures.append(figure([`the line's ${what}`], line));
  const notes = [], { factors } = steps.at(-1).node;
  if (factors) notes.push(`frequency ${text(factors[0])} × severity ${text(factors[1])} = ${model.value_name} ${text(value)}`);
  if (isScaled) notes.push(`${model.value_name} ${text(value)} ${model.scale.adds ? "+" : "×"} ${scale.column.name} ${scale.typed} = ${text(prediction)}`);
  if (model.line && Number.isNaN(line)) notes.push("The line has too little to go on for this case.");
  else if (model.line?.averaged) notes.push(`The line's answer is for an average level of ${model.line.averaged}.`);
  return [figures, ...notes.map((note) => element("p", {}, note))];
}

function answerParts(model, fields, scale, answer) {
  const path = element("ol", {}, ...answer.steps.slice(1).map(({ node, predictor, unseen }) => {
    const because = unseen ? `. ${model.when_unseen}` : "";
    return element("li", {}, node.condition, element("small", {}, `given ${fields[predictor].typed}${because}`));
  }));
  if (answer.problem) return [element("p", { className: "alert" }, answer.problem), path];
  const verdicts = answer.alarms.map((alarm) => element("p", { className: "alert" }, alarmText(model, fields, scale, alarm)));
  verdicts.push(element("p", {}, WITHOUT_ALARM[answer.support] ?? "So this prediction is an assumption: the training data does not back it up."));
  return [...figureParts(model, scale, answer), ...verdicts, path];
}

function lightFigure(path) {
  const figure = byId("tree");
  for (const lit of figure.querySelectorAll(".lit")) lit.classList.remove("lit");
  for (const { id } of path) {
    const marks = figure.querySelectorAll(`.branch-${id}, .node-${id}`);
    if (id && !marks.length) break; // the rest of the path is folded away
    for (const mark of marks) mark.classList.add("lit");
  }
}

function startCase(model, explorer) {
  const form = byId("case-inputs"), box = byId("case-answer");
  const fields = model.predictors.map((column) => new Field(column)), scale = model.scale && new Field(model.scale);
  const byUse = fields.toSorted((a, b) => b.column.used - a.column.used);
  const first = Math.max(FIELDS_SHOWN, fields.filter(({ column }) => column.used).length);
  const grid = (some) => element("div", { className: "fields" }, ...some.map(({ label }) => label));
  form.append(grid([...byUse.slice(0, first), ...(scale ? [scale] : [])]));
  if (fields.length > first) {
    const more = element("summary", {}, `${fields.length - first} more that the tree does not use`);
    form.append(element("details", {}, more, grid(byUse.slice(first))));
  }
  function update() {
    const answer = answerFor(model, fields, scale);
    box.replaceChildren(...answerParts(model, fields, scale, answer));
    for (const name of ["prediction", "leaf", "line", "support"]) box.dataset[name] = answer[name] ?? "";
    return answer.steps.map(({ node }) => node);
  }
  update();
  // Nothing is lit, or printed, until the reader has a case of their own.
  form.addEventListener("input", () => {
    form.closest("section").classList.add("tried");
    const path = update();
    lightFigure(path);
    explorer.light(path);
  });
  form.addEventListener("submit", (event) => event.preventDefault());
}
