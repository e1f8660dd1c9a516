// Merging two people's changes to the same JSON value. Lists are merged item by item.

// These hold names, so a different item is another thing and never an edit of the one that stood there.
const SETS = /(^|\.)(accounts|days|blackout_dates|hashtags|collaborators)$/;
const ALIKE = 0.5;

export const isObject = (value) => value?.constructor === Object;
const sorted = (key, value) => (isObject(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value);
const canonical = (value) => JSON.stringify(value, sorted);
const equal = (one, other) => canonical(one) === canonical(other);
const texts = (value) => (typeof value === "string" ? [value].filter(Boolean) : Object.values(value ?? {}).flatMap(texts));
const wordsOf = (value) => new Set(texts(value).join(" ").toLowerCase().split(/\s+/));
const likeness = (one, other) => [...one].filter((word) => other.has(word)).length / Math.max(one.size, other.size);

/** `settle({ path, mine, theirs })` gives the value wherever both changed the same thing. Undefined means removed. */
export function merge(base, mine, theirs, settle, path = "") {
  if (equal(base, mine)) return theirs;
  if (equal(base, theirs) || equal(mine, theirs)) return mine;
  if ([base ?? [], mine, theirs].every(Array.isArray)) return mergeLists(base ?? [], mine, theirs, settle, path);
  if (![base ?? {}, mine, theirs].every(isObject)) return settle({ path, mine, theirs });
  const own = (object, key) => (object && Object.hasOwn(object, key) ? object[key] : undefined);
  const entries = Object.keys({ ...theirs, ...mine }).map((key) =>
    [key, merge(own(base, key), own(mine, key), own(theirs, key), settle, path ? `${path}.${key}` : key)]);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

function mergeLists(base, mine, theirs, settle, path) {
  const [my, their] = [mine, theirs].map((list) => byOrigin(base, list, !SETS.test(path)));
  const kept = [...my.keys()].filter(Number.isInteger);
  const reordered = kept.some((origin, index) => origin < kept[index - 1]);
  const order = reordered ? woven([...my.keys()], [...their.keys()]) : woven([...their.keys()], [...my.keys()]);
  const items = order.map((origin) => {
    const [was, one, other, at] = [base[origin], my.get(origin), their.get(origin), `${path}[${origin}]`];
    if (!Number.isInteger(origin)) return one ?? other;
    // Half of a replaced script and half of an edited one would be a post that nobody wrote.
    const bothChanged = !equal(was, one) && !equal(was, other) && !equal(one, other);
    const whole = bothChanged && isObject(was) && (isReplaced(was, one) || isReplaced(was, other));
    return whole ? settle({ path: at, mine: one, theirs: other }) : merge(was, one, other, settle, at);
  });
  return items.filter((item) => item !== undefined);
}

const isReplaced = (was, now) => !texts(now).some((text) => texts(was).includes(text)) && likeness(wordsOf(was), wordsOf(now)) < ALIKE;

/** The list's items in order, each under its index in `base`. A new one is under its own text, as it is on either side. */
function byOrigin(base, list, editable) {
  const free = Map.groupBy(base.keys(), (index) => canonical(base[index]));
  const origins = list.map((item) => free.get(canonical(item))?.shift());
  if (editable) findEdits(base, list, origins);
  const items = new Map();
  for (const [index, item] of list.entries()) {
    let origin = origins[index] ?? canonical(item);
    while (items.has(origin)) origin += "+";
    items.set(origin, item);
  }
  return items;
}

/** Gives an origin to each unknown item that stands where one has gone. Among several, the most alike are paired. */
function findEdits(base, list, origins) {
  const taken = new Set(origins);
  let before = -1;
  const gaps = Map.groupBy(list.keys(), (index) => (origins[index] === undefined ? before : ((before = origins[index]), null)));
  gaps.delete(null);
  for (const [after, unknown] of gaps) {
    const gone = [];
    for (let origin = after + 1; origin < base.length && !taken.has(origin); origin++) gone.push([origin, wordsOf(base[origin])]);
    const pairs = unknown.flatMap((index) => {
      const words = wordsOf(list[index]);
      return gone.map(([origin, was]) => ({ index, origin, score: likeness(was, words) }));
    });
    for (const { index, origin } of pairs.sort((one, other) => other.score - one.score)) {
      if (origins[index] === undefined && !taken.has(origin)) taken.add((origins[index] = origin));
    }
  }
}

/** The first order, with what only the second has put in after its neighbour there and after the first's own additions. */
function woven(first, second) {
  const [order, known] = [[...first], new Set(first)];
  for (const [index, origin] of second.entries()) {
    if (known.has(origin)) continue;
    let at = order.indexOf(second[index - 1]) + 1;
    while (typeof order[at] === "string") at++;
    order.splice(at, 0, origin);
  }
  return order;
}
