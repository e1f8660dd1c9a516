// What the automation editor and the composer share: saving exactly once, and combining with someone else's save.
// A page has the elements #trouble and #progress for what is said here.
import { $, Refusal, adviceLinks, attempt, capitalised, h, newKey, prose } from "./common.js";
import { isObject, merge } from "./merge.js";

export const TYPED_SINCE = "Saved as it was when you pressed the button. What you changed since is not saved yet.";

function showBanner(state, content) {
  $("#trouble").hidden = false;
  $("#trouble").replaceChildren(h("div", { class: "banner", "data-state": state }, content));
}

export function report(state, ...content) {
  showBanner(state, content);
  $("#trouble").focus();
}

/** Leaves the focus where the person is typing, and the button free, which a toast would cover. */
export function reportTypedSince({ notes, advice }) {
  $("#progress").textContent = TYPED_SINCE;
  if (notes.length) showBanner("scheduled", h("p", { class: "lines" }, prose(notes.join("\n")), adviceLinks(advice)));
}

let key = newKey();

/** Calls `send(headers)` under one key until a save is answered, so that pressing again repeats nothing.
 *  If an unanswered try did go through and the form has changed since, `adopt` takes it up and the changes follow. */
export async function saveOnce(send, adopt) {
  try {
    const answer = await send({ "Idempotency-Key": key });
    key = newKey();
    return answer;
  } catch (error) {
    if (!(error instanceof Refusal && error.earlier)) throw error;
    key = newKey();
    adopt(error.earlier);
    return saveOnce(send, adopt);
  }
}

/** Says that someone else saved first. `fetchTheirs` gives { base, theirs, take }, and `take` gets the combination. */
export function offerToCombine(noun, readMine, fetchTheirs) {
  const start = ({ currentTarget }) => attempt(currentTarget, async () => combine(readMine, await fetchTheirs()));
  report(
    "needs_action",
    h("p", {}, h("b", {}, `Not saved: someone else changed this ${noun}. `), "What you typed is still here."),
    h("a", { class: "button", href: location.pathname, target: "_blank" }, "See theirs"),
    h("button", { type: "button", class: "primary", onclick: start }, "Combine with mine"),
  );
}

/** `chosen` maps the path of a clash to "mine" or "theirs". Nothing is combined while one is undecided. */
function combine(readMine, other, chosen = new Map()) {
  const mine = readMine();
  if (!mine) return;
  const clashes = [];
  const combined = merge(other.base, mine, other.theirs, (clash) => {
    clashes.push(clash);
    return clash[chosen.get(clash.path)];
  });
  if (clashes.every(({ path }) => chosen.has(path))) {
    other.take(combined);
    return report("scheduled", h("p", {}, "This has their changes and yours. Check it, then save. ", other.note));
  }
  const choice = ({ path, ...values }, side, label) => h("label", { class: "check" },
    h("input", { type: "radio", name: `clash-${path}`, checked: chosen.get(path) === side, onchange: () => chosen.set(path, side) }),
    h("span", { class: "lines", dir: "auto" }, h("b", {}, `${label}: `), shown(values[side])));
  const question = (clash) => h("div", { class: "field", role: "radiogroup", "aria-label": named(clash.path) },
    h("span", { class: "label" }, named(clash.path)), choice(clash, "mine", "Yours"), choice(clash, "theirs", "Theirs"));
  report("needs_action", h("div", { class: "stack" },
    h("p", {}, h("b", {}, "You both changed these. "), "Choose what to keep for each. All other changes are kept."),
    clashes.map(question),
    h("div", {}, h("button", { type: "button", class: "primary", onclick: () => combine(readMine, other, chosen) }, "Combine"))));
}

/** `content.scripts[2].first_comment` is "Content › Scripts 3 › First comment", as the form labels it. */
const named = (path) =>
  path.replace(/\[(\d+)\]/g, (whole, index) => ` ${Number(index) + 1}`).replaceAll("_", " ").split(".").map(capitalised).join(" › ");

function shown(value) {
  if (value === undefined) return "(removed)";
  if (typeof value === "boolean") return value ? "on" : "off";
  if (Array.isArray(value)) return value.map(shown).join(" / ");
  if (!isObject(value)) return String(value ?? "") || "(empty)";
  const filled = Object.entries(value).filter(([, each]) => [each ?? ""].flat().join(""));
  return filled.map(([name, each]) => `${named(name)}: ${shown(each)}`).join("\n");
}
