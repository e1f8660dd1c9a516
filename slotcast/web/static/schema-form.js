// Draws a form from a JSON Schema. It knows types, and no field of Slotcast's by name.
//
// A control reads and writes through a "place": { path, get, set }. It writes only when a person changes it, and only
// its own value, so whatever the form does not show or the person does not touch stays exactly as it was.
import { $, $$, capitalised, h, prose, same } from "./common.js";

const ITEMS_AT_ONCE = 20;
const MANY_FIELDS = 10; // an object with more shows its first few, those in use and those marked `x-lead`, and folds the rest
const FIRST_FEW = 3;
const ROW_FIELDS = 3; // a list shows objects this small as rows, and folds larger ones

let lastId = 0;
const typeOf = (value) => (value === null ? "null" : Array.isArray(value) ? "array" : typeof value);
const types = (schema) => [schema.type ?? []].flat();
const spoken = (value) => (value === null ? "Automatic" : capitalised(String(value).replaceAll("_", " ")));
export const button = (label, onclick, more = {}) => h("button", { type: "button", class: "quiet", onclick, ...more }, label);

function fits(schema, value) {
  const own = types(schema).map((type) => (type === "integer" ? "number" : type));
  if ("const" in schema) return schema.const === value;
  if (schema.enum) return schema.enum.includes(value);
  if (!own.includes(typeOf(value))) return false;
  const known = schema.properties;
  if (!known || typeOf(value) !== "object") return true;
  return Object.entries(value).every(([key, each]) => known[key] && (!("const" in known[key]) || known[key].const === each));
}

/** The place of one key or index. Setting it to undefined removes it, so that its default applies. */
function within(parent, key, fallback) {
  const inList = typeof key === "number";
  return {
    path: inList ? `${parent.path}[${key}]` : [parent.path, key].filter(Boolean).join("."),
    get: () => (parent.get()?.[key] === undefined ? fallback : parent.get()[key]),
    set(value) {
      if (inList) return parent.set(parent.get().with(key, value ?? ""));
      const copy = { ...parent.get(), [key]: value };
      if (value === undefined) delete copy[key];
      parent.set(copy);
    },
  };
}

/** A part that draws itself again after its shape has changed. */
export function redrawn(attributes, content) {
  const box = h("div", attributes);
  const draw = () => box.replaceChildren(...[content(draw, box)].flat().filter(Boolean));
  draw();
  return box;
}

export function fold(attributes, summary, content, open = false) {
  const details = h("details", attributes, h("summary", {}, summary));
  details.reveal = () => {
    if (details.children.length === 1) details.append(content()); // built late: a list can hold thousands
    details.open = true;
  };
  details.addEventListener("toggle", () => details.open && details.reveal());
  if (open) details.reveal();
  return details;
}

export class SchemaForm {
  /** `widgets` maps an `x-widget` to a function that makes its control, or returns nothing for a value it cannot show. */
  constructor(schema, { widgets = {}, hidden = () => false } = {}) {
    Object.assign(this, { schema, widgets, hidden });
  }

  /** The top-level fields by `x-group`, as pairs of a name and its fields. */
  groups(place) {
    const groups = new Map();
    for (const [key, schema] of this.shown(this.schema, place)) {
      const name = schema["x-group"] ?? "Other";
      const own = within(place, key, schema.default);
      const flat = schema.properties && !schema["x-widget"];
      const field = flat ? this.wrap(own, true, this.object(schema, own)) : this.field(schema, own, key, this.schema);
      groups.set(name, [...(groups.get(name) ?? []), field]);
    }
    return [...groups];
  }

  resolve({ $ref, ...rest }) {
    return $ref ? { ...this.resolve(this.schema.$defs[$ref.split("/").pop()]), ...rest } : rest;
  }

  shown(schema, place) {
    const idle = (key, each) => each["x-rare"] && same(within(place, key, each.default).get(), each.default);
    return Object.entries(schema.properties)
      .map(([key, each]) => [key, this.resolve(each)])
      .filter(([key, each]) => each["x-widget"] !== "hidden" && !idle(key, each) && !this.hidden(within(place, key)));
  }

  /** What a new value starts as. */
  blank(given) {
    const schema = this.resolve(given);
    const options = schema.anyOf ?? schema.oneOf;
    if (schema.default != null) return schema.default;
    if ("const" in schema || schema.enum) return schema.const ?? schema.enum[0];
    if (options) return this.blank(options[0]);
    const type = types(schema)[0];
    if (type === "array") return Array.from({ length: schema.minItems ?? 0 }, () => this.blank(schema.items));
    if (type !== "object") return { boolean: false, integer: schema.minimum ?? 0, number: schema.minimum ?? 0 }[type] ?? "";
    const needed = Object.entries(schema.properties ?? {}).filter(([key, each]) => schema.required?.includes(key) || "const" in each);
    return Object.fromEntries(needed.map(([key, each]) => [key, this.blank(each)]));
  }

  wrap(place, wide, ...children) {
    return h("div", { class: wide ? "field wide" : "field", "data-path": place.path }, ...children);
  }

  /** A control with its label and help. */
  field(schema, place, key, parent) {
    const title = schema.title ?? spoken(key);
    const optional = (schema.anyOf ?? []).some((option) => option.type === "null");
    if (schema.properties && !schema["x-widget"]) {
      return this.wrap(place, true, fold({ class: "fold" }, title, () => this.object(schema, place)));
    }
    const id = `field-${++lastId}`;
    const [control, inner] = optional ? this.optional(schema, place, title) : [this.control(schema, place, title)];
    const single = control.matches("input, select, textarea") ? control : $(":scope > [data-main]", control);
    const label = h(single ? "label" : "span", { class: "label", id: `${id}-label`, for: single && id }, title);
    const help = schema.description && h("small", { id: `${id}-help` }, prose(schema.description));
    Object.assign(single ?? control, { id, ariaRequired: single && parent.required?.includes(key) ? "true" : null });
    if (!single) control.role ??= "group";
    (single ?? control).setAttribute("aria-labelledby", label.id);
    if (help) (single ?? control).setAttribute("aria-describedby", help.id);
    const [isSwitch, isList] = [control.matches(".switch"), control.matches(".items")];
    const parts = isSwitch || isList ? [help, control, inner] : [control, help];
    const field = this.wrap(place, optional || isList || control.matches("textarea, .styles"), label, parts);
    field.classList.toggle("toggle", isSwitch);
    return field;
  }

  control(schema, place, title) {
    const value = place.get();
    const custom = this.widgets[schema["x-widget"] ?? schema.format]?.(schema, place, this);
    if (custom) return custom;
    if (schema.anyOf ?? schema.oneOf) return this.union(schema.anyOf ?? schema.oneOf, place, title);
    if (schema.enum || "const" in schema) return this.choice(schema.enum ?? [schema.const], place);
    // Several types are spellings of one value: show the one that it has, or else the first.
    const type = value == null ? types(schema)[0] : typeOf(value);
    if (type === "boolean" && types(schema).includes("null")) return this.choice([null, true, false], place);
    if (type === "boolean") return this.toggle(value, place.set);
    if (type === "number" || ["number", "integer"].includes(types(schema)[0])) return this.number(schema, place);
    if (type === "string") return this.text(schema, place);
    if (type === "array" && schema.items) return this.list(this.resolve(schema.items), place, title);
    if (type === "object" && schema.properties) return this.object(schema, place);
    const values = Object.values(schema.patternProperties ?? {})[0] ?? schema.additionalProperties;
    return type === "object" && typeOf(values) === "object" ? this.map(this.resolve(values), place, title) : this.json(place);
  }

  /** A control in a list, map or union, which has no label of its own. */
  bare(schema, place, title) {
    const control = this.control(schema, place, title);
    if (control.matches("div")) control.role ??= "group";
    control.ariaLabel = title;
    return this.wrap(place, false, control);
  }

  text(schema, place, attributes = {}) {
    const value = place.get() ?? "";
    const long = schema["x-widget"] === "textarea" || value.includes("\n");
    const example = schema.examples?.[0];
    const input = h(long ? "textarea" : "input", {
      placeholder: schema.default || (typeof example === "string" && `e.g. ${example}`),
      autocapitalize: schema.pattern && "none",
      oninput: () => place.set(input.value || undefined),
      ...attributes,
    });
    input.value = value;
    return input;
  }

  /** Not type=number, which reads what it cannot parse as empty. Such text is sent on, and refused by name. */
  number(schema, place) {
    const read = (text) => (text === "" ? undefined : Number.isFinite(Number(text)) ? Number(text) : text);
    const input = h("input", {
      inputmode: schema.minimum >= 0 && (types(schema).includes("integer") ? "numeric" : "decimal"),
      placeholder: schema.default,
      value: place.get(),
      oninput: () => place.set(read(input.value.trim())),
    });
    return input;
  }

  toggle(checked, set) {
    return h("input", { type: "checkbox", role: "switch", class: "switch", checked: !!checked, onchange: (event) => set(event.target.checked) });
  }

  choice(known, place) {
    const value = place.get() ?? null;
    const options = known.includes(value) ? known : [value, ...known];
    if (options.length > 3) {
      const select = h("select", { onchange: () => place.set(options[select.selectedIndex]) });
      select.append(...options.map((option) => h("option", { selected: option === value }, spoken(option))));
      return select;
    }
    const name = `choice-${++lastId}`;
    const radio = (option) => h("input", { type: "radio", name, value: option, checked: option === value, onchange: () => place.set(option) });
    return h("div", { class: "segments", role: "radiogroup" }, options.map((option) => h("label", {}, radio(option), spoken(option))));
  }

  json(place) {
    const box = h("textarea", { class: "code" }, JSON.stringify(place.get(), null, 2));
    box.addEventListener("input", () => {
      try {
        place.set(box.value.trim() ? JSON.parse(box.value) : undefined);
      } catch {
        place.set(box.value);
      }
    });
    return box;
  }

  object(schema, place) {
    const all = this.shown(schema, place).map(([key, each]) => ({ key, each, own: within(place, key, each.default) }));
    const needed = ({ key }) => schema.required?.includes(key) ?? false;
    all.sort((one, other) => needed(other) - needed(one));
    const leads = ({ key, each, own }, index) =>
      all.length <= MANY_FIELDS || index < FIRST_FEW || each["x-lead"] || needed({ key }) || !same(own.get(), each.default);
    const fields = (some) => some.map(({ key, each, own }) => this.field(each, own, key, schema));
    const rest = all.filter((entry, index) => !leads(entry, index));
    const more = rest.length > 0 && fold({}, `${rest.length} more options`, () => h("div", { class: "fields" }, fields(rest)));
    return h("div", { class: "fields" }, fields(all.filter(leads)), more);
  }

  /** A switch, and the value's own controls while it is on. Switching off and on again brings the value back. */
  optional(schema, place, title) {
    const options = schema.anyOf.filter((option) => option.type !== "null");
    const inner = options.length === 1 ? this.resolve(options[0]) : { anyOf: options };
    const box = h("div", { class: "inner" });
    const draw = () => box.replaceChildren(...(place.get() == null ? [] : [this.bare(inner, place, `${title} settings`)]));
    let kept;
    draw();
    const toggle = this.toggle(place.get() != null, (on) => {
      if (!on) kept = place.get();
      place.set(on ? kept ?? this.blank(inner) : null);
      draw();
    });
    return [toggle, box];
  }

  union(given, place, title) {
    const options = given.map((option) => this.resolve(option));
    const kept = new Map();
    let chosen = Math.max(0, options.findIndex((option) => fits(option, place.get())));
    const inner = h("div", {}, this.bare(options[chosen], place, `${title} value`));
    const onchange = () => {
      kept.set(chosen, place.get());
      chosen = select.selectedIndex;
      place.set(kept.get(chosen) ?? this.blank(options[chosen]));
      inner.replaceChildren(this.bare(options[chosen], place, `${title} value`));
    };
    const select = h("select", { "aria-label": `Form of ${title}`, onchange },
      options.map((option, index) => h("option", { selected: index === chosen }, option.title ?? spoken(option.const ?? option.type))));
    return h("div", { class: "items" }, select, inner);
  }

  row(title, remove, ...controls) {
    return h("div", { class: "item" }, controls, button("✕", remove, { class: "quiet square", "aria-label": `Remove ${title}` }));
  }

  list(items, place, title) {
    let limit = ITEMS_AT_ONCE;
    const large = Object.keys(items.properties ?? {}).length > ROW_FIELDS;
    const opened = new Set();
    return redrawn({ class: "items" }, (draw, box) => {
      const values = place.get() ?? [];
      const shown = [...values.keys()].filter((index) => index < limit || opened.has(index));
      const rows = shown.map((index) => {
        const [own, name] = [within(place, index), `${title} ${index + 1}`];
        const opening = Object.values(values[index] ?? {}).flat().find((each) => each && typeof each === "string");
        const control = large
          ? this.wrap(own, false, fold({ class: "fold" }, opening ?? `${items.title ?? title} ${index + 1}`, () => this.object(items, own), opened.has(index) || values.length === 1))
          : this.bare(items, own, name);
        return this.row(name, () => {
          place.set(place.get().toSpliced(index, 1));
          opened.clear();
          draw();
          $(":scope > .row > button", box).focus();
        }, control);
      });
      const add = () => {
        opened.add(values.length);
        place.set([...(place.get() ?? []), this.blank(items)]);
        draw();
        $("input, select, textarea, button", $$(":scope > .item", box).at(-1)).focus();
      };
      const rest = values.length - shown.length;
      const more = rest > 0 && button(`Show more (${rest})`, () => {
        limit += 5 * ITEMS_AT_ONCE;
        draw();
      });
      return [...rows, h("div", { class: "row" }, button("+ Add", add, { "aria-label": `Add to ${title}` }), more)];
    });
  }

  /** `hints` are attributes for the boxes that hold the names. */
  map(values, place, title, hints = {}) {
    const rename = (from, to) => place.set(Object.fromEntries(Object.entries(place.get()).map(([key, each]) => [key === from ? to : key, each])));
    return redrawn({ class: "items" }, (draw, box) => {
      const rows = Object.keys(place.get() ?? {}).map((key, index) => {
        const name = `${title} ${index + 1}`;
        const own = { path: within(place, key).path, get: () => place.get()[key], set: (value) => within(place, key).set(value ?? "") };
        const control = this.bare(values, own, `Value of ${name}`);
        const oninput = ({ target }) => {
          const taken = target.value !== key && Object.hasOwn(place.get(), target.value);
          target.setCustomValidity(taken ? "Another entry has this name." : "");
          if (taken) return;
          rename(key, target.value);
          key = target.value;
          control.dataset.path = own.path = within(place, key).path;
        };
        return this.row(name, () => {
          within(place, key).set(undefined);
          draw();
        }, h("input", { value: key, placeholder: "Name", "aria-label": `Name of ${name}`, oninput, ...hints }), control);
      });
      const add = () => {
        place.set({ "": this.blank(values), ...place.get() });
        draw();
        $("input[value='']", box).focus();
      };
      return [...rows, h("div", { class: "row" }, button("+ Add", add, { "aria-label": `Add to ${title}` }))];
    });
  }
}

/** The field at this path, or the nearest one around it, with every fold on the way opened. */
export function reveal(root, path) {
  const leadsThere = ({ dataset }) => path === dataset.path || [".", "["].some((next) => path.startsWith(dataset.path + next));
  const nearest = (around) => $$("[data-path]", around).find(leadsThere);
  let found = null;
  for (let next = nearest(root); next; next = nearest(found)) {
    found = next;
    if (!nearest(found) && found.dataset.path !== path) {
      $$(":scope > details, :scope > .fields > details", found).forEach((details) => details.reveal());
    }
  }
  for (let up = found; up; up = up.parentElement) if (up.reveal) up.reveal();
  return found;
}
