// The page's behaviour. Users' words reach the page only as text nodes, never as markup.

const VERDICTS = {
  beyond_range: "Beyond the training range.",
  new_category: "A level that training never had.",
  new_missing: "Missing where training never was.",
  unusual_combination: "Within every range, but jointly far from the training rows.",
  no_alarm: "No alarm: within every training range that the model has.",
  not_checked: "Within every range. With this many predictors, the joint check is left to plainleaf explain.",
  unknown: "The model has no training ranges to judge this case by.",
};
const ALARMS = 4; // the first of those
const FORMS = { numeric: "a plain number, such as 1234.5", date: "a date, as YYYY-MM-DD", datetime: "a time in UTC, as YYYY-MM-DD HH:MM:SS" };
const FIELDS_SHOWN = 12;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function shown(number, digits) {
  if (!Number.isFinite(number)) return "no value";
  const size = Math.abs(number);
  if (size >= 1e15 || (size > 0 && size < 1e-4)) return Number(number.toPrecision(digits)).toExponential();
  const whole = Math.floor(size).toString().length;
  return (number + 0).toLocaleString("en-US", { maximumSignificantDigits: Math.max(digits, whole) });
}

function field(predictor) {
  const input = element(predictor.choices ? "select" : "input", {});
  for (const [value, label] of predictor.choices ?? []) input.append(new Option(label, value));
  Object.assign(input, { value: predictor.start }, predictor.choices ? {} : { placeholder: "missing" });
  input.dataset.name = predictor.name;
  return { predictor, input, label: element("label", {}, predictor.name, input, element("small", {}, predictor.hint)) };
}

function light(steps) {
  for (const lit of document.querySelectorAll(".lit")) lit.classList.remove("lit");
  for (const { node: { id } } of steps) {
    const marks = document.querySelectorAll(`.branch-${id}, .node-${id}, [data-node="${id}"]`);
    if (!marks.length) break; // the rest of the path is folded away
    for (const mark of marks) mark.classList.add("lit");
  }
}

function answerFor(model, fields, exposure) {
  const row = fields.map(({ predictor, input }) => encoded(predictor, input.value));
  const scale = exposure?.input.value.trim() ? encoded(exposure.predictor, exposure.input.value) : 1;
  fields.forEach(({ input }, j) => input.setAttribute("aria-invalid", row[j] === undefined));
  exposure?.input.setAttribute("aria-invalid", !(scale >= 0));
  const wrong = fields[row.indexOf(undefined)]?.predictor;
  if (wrong) return { problem: `Write ${wrong.name} as ${FORMS[wrong.kind]}, or leave it empty if it is missing.` };
  if (!(scale >= 0)) return { problem: `Write ${exposure.predictor.name} as a plain number from 0 up, or leave it empty for the rate.` };
  const steps = route(model.root, row), end = steps.at(-1).node;
  if (!end.leaf) return { steps, problem: `This case goes on into ${end.leaves}, which this page has no room for. plainleaf explain gives its answer.` };
  const line = model.line ? lineValue(model.line, row) * scale : NaN;
  return { steps, leaf: end.leaf, prediction: leafValue(end, row) * scale, line, ...verdict(model, steps, row) };
}

function answerParts(model, fields, { problem, steps = [], leaf, prediction, line, support, about }, isRate) {
  const typed = ({ input }) => input.selectedOptions?.[0].text ?? (input.value.trim() || "missing");
  const path = element("ol", {}, ...steps.slice(1).map(({ node, predictor, unseen }) => {
    const fallback = unseen ? ", which this split never saw: it takes the fallback" : "";
    return element("li", {}, node.condition, element("small", {}, `given ${typed(fields[predictor])}${fallback}`));
  }));
  if (problem) return [element("p", { className: "alert" }, problem), path];
  const figure = (name, text) => element("div", {}, element("dt", {}, name), element("dd", {}, text));
  const figures = element("dl", {}, figure(`tree${isRate ? "'s rate" : ""}, leaf ${leaf}`, shown(prediction, model.digits)));
  if (model.line) figures.append(figure(`line${isRate ? "'s rate" : ""}`, shown(line, model.digits)));
  const isAlarm = Object.keys(VERDICTS).indexOf(support) < ALARMS;
  const reasons = about.map((j) => {
    const { name, training } = model.predictors[j];
    return ` ${name} is ${typed(fields[j])} (training: ${training}).`;
  });
  const closing = isAlarm ? " Here every answer is an assumption." : "";
  return [figures, path, element("p", { className: isAlarm ? "alert" : "" }, VERDICTS[support], ...reasons, closing)];
}

function startCase(model) {
  model.root = unpacked(model);
  const form = document.getElementById("case-inputs"), box = document.getElementById("case-answer");
  const fields = model.predictors.map(field), exposure = model.exposure && field(model.exposure);
  const byUse = [...fields].sort((a, b) => b.predictor.used - a.predictor.used);
  const first = Math.max(FIELDS_SHOWN, fields.filter(({ predictor }) => predictor.used).length);
  const grid = (some) => element("div", { className: "fields" }, ...some.map(({ label }) => label));
  form.append(grid([...byUse.slice(0, first), ...(exposure ? [exposure] : [])]));
  if (fields.length > first) {
    const more = element("summary", {}, `${fields.length - first} more that the tree does not use`);
    form.append(element("details", {}, more, grid(byUse.slice(first))));
  }
  function update() {
    const answer = answerFor(model, fields, exposure);
    box.replaceChildren(...answerParts(model, fields, answer, exposure && !exposure.input.value.trim()));
    for (const name of ["prediction", "leaf", "line", "support"]) box.dataset[name] = answer[name] ?? "";
    return answer.steps ?? [];
  }
  update();
  // Nothing is lit, or printed, until the reader has a case of their own.
  form.addEventListener("input", () => {
    form.closest("section").classList.add("tried");
    light(update());
  });
  form.addEventListener("submit", (event) => event.preventDefault());
}

function openAll(open) {
  for (const branch of document.querySelectorAll(".outline details")) branch.open = open;
}

for (const tools of document.querySelectorAll(".tools")) {
  tools.hidden = !document.querySelector(".outline details");
  tools.addEventListener("click", ({ target: { dataset } }) => dataset.open && openAll(dataset.open === "yes"));
}
addEventListener("beforeprint", () => openAll(true));
const embedded = document.getElementById("case-model");
if (embedded) startCase(JSON.parse(embedded.textContent));
