// Starts the page's parts.

/** A box that is wider than the screen says so. A tree starts with its root in view. */
function markScrolling(box) {
  const hint = element("p", { className: "hint" }, "Scroll sideways to see the rest. ↔");
  box.before(hint);
  new ResizeObserver(() => {
    hint.hidden = box.scrollWidth <= box.clientWidth + 1;
    const root = box.querySelector(".node-0")?.getBoundingClientRect(), own = box.getBoundingClientRect();
    if (root && (root.left < own.left || root.right > own.right)) {
      box.scrollLeft += root.left + root.width / 2 - (own.left + own.width / 2);
    }
  }).observe(box);
}

function followLeafLinks(explorer) {
  function follow(hash) {
    if (hash.startsWith("#leaf-") && explorer.goToLeaf(hash.slice("#leaf-".length))) explorer.box.focus();
  }
  // A click is heard as well, since following the same link twice changes no address.
  addEventListener("click", ({ target }) => follow(target.closest("a")?.hash ?? ""));
  addEventListener("hashchange", () => follow(location.hash));
  follow(location.hash);
}

document.querySelector("nav details").open = matchMedia("(min-width: 64.01rem)").matches;
document.querySelectorAll(".scroll").forEach(markScrolling);
if (byId("case-model")) {
  const model = unpacked(JSON.parse(byId("case-model").textContent));
  document.querySelector(".workbench").hidden = false;
  const explorer = new Explorer(model);
  startCase(model, explorer);
  followLeafLinks(explorer);
}
