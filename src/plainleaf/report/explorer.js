// The tree explorer. Only the open branches have lines on the page, so it serves any size of tree.

const LINES_AT_FIRST = 47, MOST_LINES_AT_ONCE = 4000, MATCHES_SHOWN = 40, DEEPEST_INDENT = 16;

function pathTo(node) {
  const path = [];
  for (let step = node; step; step = step.parent) path.push(step);
  return path.reverse();
}

/** The leaves whose rules mention every term. A term that is a level must be able to reach the leaf. */
function matchingLeaves({ root, predictors }, terms) {
  const wanted = terms.map((term) => ({
    term,
    codes: predictors.map(({ has_levels, choices }) => has_levels ? choices.find(([, label]) => label.toLowerCase() === term)?.[0] : undefined),
  }));
  const leaves = [], waiting = [[root, wanted.map(() => false)]];
  while (waiting.length) {
    const [{ test, leaf }, met] = waiting.pop();
    if (leaf && met.every(Boolean)) leaves.push(leaf);
    for (const child of test?.children.toReversed() ?? []) {
      const goesHere = (code) => side(test, Number(code)).left === (child === test.children[0]);
      const codes = wanted.map((own) => own.codes[test.predictor]);
      if (!codes.every((code) => code === undefined || goesHere(code))) continue;
      const mentions = ({ term, codes: own }) => !own.some(Boolean) && child.condition.toLowerCase().includes(term);
      waiting.push([child, wanted.map((own, k) => met[k] || codes[k] !== undefined || mentions(own))]);
    }
  }
  return leaves;
}

class Explorer {
  constructor(model) {
    Object.assign(this, { model, box: byId("branches"), open: new Set(), lit: new Set(), chosen: model.root });
    this.values = model.nodes.map(({ value }) => value).filter(Number.isFinite).sort((a, b) => a - b);
    this.listen();
    this.openOnly(model.nodes.filter(({ depth }) => model.nodes.length <= LINES_AT_FIRST || depth < 3));
  }

  listen() {
    const { nodes, root } = this.model;
    this.box.addEventListener("click", ({ target }) => {
      const node = this.lines.find(({ id }) => String(id) === target.closest(".line")?.dataset.node);
      if (node) this.choose(node, !this.open.has(node));
    });
    this.box.addEventListener("keydown", (event) => this.press(event));
    byId("open-all").hidden = nodes.length > MOST_LINES_AT_ONCE;
    byId("open-all").addEventListener("click", () => this.openOnly(nodes));
    byId("close-all").addEventListener("click", () => this.openOnly([root]));
    byId("explorer-tools").addEventListener("submit", (event) => event.preventDefault());
    byId("leaf-number").addEventListener("input", ({ target: { value } }) => {
      const problem = `There is no such leaf. Write a number from 1 to ${root.last}.`;
      byId("leaf-matches").replaceChildren(!value.trim() || this.goToLeaf(value) ? "" : problem);
    });
    byId("leaf-search").addEventListener("input", ({ target }) => this.search(target.value));
  }

  press(event) {
    const node = this.chosen, at = this.lines.indexOf(node), isOpen = Boolean(node.test) && this.open.has(node);
    const moves = {
      ArrowDown: () => this.choose(this.lines[at + 1] ?? node),
      ArrowUp: () => this.choose(this.lines[at - 1] ?? node),
      ArrowRight: () => (isOpen ? this.choose(this.lines[at + 1]) : this.choose(node, true)),
      ArrowLeft: () => (isOpen ? this.choose(node, false) : this.choose(node.parent ?? node)),
      Home: () => this.choose(this.lines[0]),
      End: () => this.choose(this.lines.at(-1)),
      Enter: () => this.choose(node, !isOpen),
    };
    if (!(event.key in moves)) return;
    event.preventDefault();
    moves[event.key]();
  }

  /** Whether there is such a leaf. One that the page does not hold is shown by its branch. */
  goToLeaf(typed) {
    const leaf = Number(typed.replace(/leaf|,/gi, "")), { root } = this.model;
    const exists = Number.isInteger(leaf) && leaf >= 1 && leaf <= root.last;
    if (!exists) return false;
    let node = root;
    while (node.test) node = node.test.children.find(({ last }) => leaf <= last);
    this.reveal(node);
    byId("explorer").scrollIntoView({ block: "nearest" });
    return true;
  }

  search(typed) {
    const parts = typed.toLowerCase().replaceAll("<=", "≤").split(",");
    const terms = parts.map((term) => term.trim()).filter(Boolean);
    if (!terms.length) return byId("leaf-matches").replaceChildren();
    const leaves = matchingLeaves(this.model, terms);
    let words = `${counted(leaves.length, "leaf matches", "leaves match")}. `;
    if (leaves.length > MATCHES_SHOWN) words += `The first ${MATCHES_SHOWN} are listed; add a comma and another word to narrow them. `;
    const links = leaves.slice(0, MATCHES_SHOWN).flatMap((leaf) => [leafLink(leaf), " "]);
    byId("leaf-matches").replaceChildren(words, ...links);
  }

  /** Mark a tried case's path, and open it. */
  light(path) {
    this.lit = new Set(path);
    this.open = new Set();
    this.reveal(path.at(-1) ?? this.model.root);
  }

  reveal(node) {
    for (const step of pathTo(node)) this.open.add(step);
    this.choose(node);
  }

  openOnly(nodes) {
    this.open = new Set(nodes);
    this.choose(pathTo(this.chosen).find((step) => !this.open.has(step)) ?? this.chosen);
  }

  choose(node, isOpen = this.open.has(node)) {
    this.chosen = node;
    this.open[isOpen ? "add" : "delete"](node);
    this.draw();
    byId("chosen").replaceChildren(...this.described(node));
    // Only the box scrolls: the page must not jump while someone types in the form.
    const line = byId(`line-${node.id}`), below = line.offsetTop - this.box.scrollTop;
    if (below < 0 || below + line.offsetHeight > this.box.clientHeight) {
      this.box.scrollTop = line.offsetTop - 0.75 * this.box.clientHeight;
    }
  }

  draw() {
    this.lines = [];
    for (const waiting = [this.model.root]; waiting.length; ) {
      const node = waiting.pop();
      this.lines.push(node);
      if (node.test && this.open.has(node)) waiting.push(...node.test.children.toReversed());
    }
    const lines = new DocumentFragment();
    for (const node of this.lines) lines.append(this.line(node));
    this.box.replaceChildren(lines);
    this.box.setAttribute("aria-activedescendant", `line-${this.chosen.id}`);
  }

  line(node) {
    const span = (className, text) => element("span", { className }, text);
    const value = span("value", node.valueText);
    if (Number.isFinite(node.value)) {
      const low = this.values[0], high = this.values.at(-1);
      value.style.setProperty("--share", `${(100 * (node.value - low)) / (high - low || 1)}%`);
    }
    const depth = node.depth > DEEPEST_INDENT ? `(depth ${node.depth}) ` : "";
    const line = element("div", { id: `line-${node.id}`, className: this.lit.has(node) ? "line lit" : "line" },
      span("condition", depth + node.condition), span("leaves", leavesText(node)), value, span("rows", rowsText(node)));
    line.dataset.node = node.id;
    line.style.setProperty("--depth", Math.min(node.depth, DEEPEST_INDENT));
    line.setAttribute("role", "treeitem");
    line.setAttribute("aria-level", node.depth + 1);
    line.setAttribute("aria-selected", node === this.chosen);
    if (node.test) line.setAttribute("aria-expanded", this.open.has(node));
    return line;
  }

  described(node) {
    const figures = [/\d/.test(node.valueText) && `${this.model.value_name} ${node.valueText}`, rowsText(node)].filter(Boolean);
    const rule = pathTo(node).slice(1).map(({ condition }) => (condition.includes(" or ") ? `(${condition})` : condition));
    const parts = [
      element("p", {}, element("strong", {}, leavesText(node).replace("l", "L")), ` (node ${node.id + 1})${figures.length ? ": " : ""}${figures.join(", ")}`),
      element("p", {}, `Rule: ${rule.join(" and ") || "all rows"}`),
    ];
    if (node.equationText) parts.push(element("p", {}, `It predicts ${node.equationText}`));
    if (!node.test && !node.leaf) parts.push(element("p", { className: "alert" }, "This page has no room for this branch. plainleaf show lists its leaves."));
    return parts;
  }
}

function leavesText({ first, last }) {
  return first === last ? `leaf ${first}` : `leaves ${first}–${last}`;
}

function rowsText({ rows }) {
  return rows === null ? "" : counted(rows, "row", "rows");
}
