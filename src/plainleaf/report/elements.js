// Making parts of the page. Users' words reach it only as text nodes, never as markup.

const byId = (id) => document.getElementById(id);
const counted = (count, one, many) => `${count.toLocaleString("en-US")} ${count === 1 ? one : many}`;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function leafLink(leaf, text = `leaf ${leaf}`) {
  return element("a", { href: `#leaf-${leaf}` }, text);
}

function shown(number, digits) {
  if (!Number.isFinite(number)) return "no value";
  const size = Math.abs(number);
  if (size >= 1e15 || (size > 0 && size < 1e-4)) return Number(number.toPrecision(digits)).toExponential();
  const whole = Math.floor(size).toString().length;
  return (number + 0).toLocaleString("en-US", { maximumSignificantDigits: Math.max(digits, whole) });
}
