// The controls that the schema asks for with `x-widget`. One that returns nothing leaves the value to the plain control.
import { $, $$, api, h } from "./common.js";
import { button, fold, redrawn } from "./schema-form.js";
import { slideWidgets } from "./slide-widgets.js";

const DAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];
const isText = (place) => typeof (place.get() ?? "") === "string";
const matches = (place, pattern) => !place.get() || pattern.test(place.get());
const native = (type, pattern) => (schema, place, form) => matches(place, pattern) && form.text(schema, place, { type });

/** A text box that searches the datalist with this id, and takes any other text too. */
const searching = (list, placeholder) => (schema, place, form) =>
  isText(place) && form.text(schema, place, { list, placeholder, autocomplete: "off", autocapitalize: "none" });

/** A choice by name among what PostFast lists, beside a box for the id, which also takes one that is not listed. */
const listedAt = (path, noun) => (schema, place, form) => {
  if (!isText(place)) return null;
  const text = form.text(schema, place, { "data-main": true, placeholder: "ID", autocomplete: "off" });
  const prompt = h("option", { value: "" }, "Asking PostFast…");
  const select = h("select", { "aria-label": `Choose a ${noun}`, disabled: true }, prompt);
  const trouble = h("small", { role: "status" });
  const match = () => (select.selectedIndex = Math.max(0, [...select.options].findIndex(({ value }) => value === text.value)));
  select.addEventListener("change", () => place.set((text.value = select.value) || undefined));
  text.addEventListener("input", match);
  api("GET", path).then(({ items }) => {
    for (const account of new Set(items.map((item) => item.account))) {
      const own = items.filter((item) => item.account === account);
      select.append(h("optgroup", { label: account }, own.map(({ id, name }) => h("option", { value: id }, name || id))));
    }
    select.disabled = !items.length;
    prompt.text = items.length ? `Choose a ${noun}` : `PostFast lists no ${noun}`;
    match();
  }, (refusal) => {
    prompt.text = "No list from PostFast";
    trouble.textContent = refusal.message;
  });
  return h("div", { class: "items" }, select, text, trouble);
};

function weekdays(schema, place) {
  const chosen = place.get();
  if (!Array.isArray(chosen) || !chosen.every((day) => DAYS.includes(day))) return null;
  const chip = (day) => h("label", {}, h("input", { type: "checkbox", value: day, checked: chosen.includes(day) }), day);
  const chips = h("div", { class: "chips", onchange: () => place.set($$(":checked", chips).map((box) => box.value)) }, DAYS.map(chip));
  return chips;
}

function color(schema, place, form) {
  if (!isText(place)) return null;
  const text = form.text(schema, place, { "data-main": true, placeholder: "Automatic" });
  const swatch = h("input", { type: "color", "aria-label": `Pick ${schema.title}` });
  const row = h("div", { class: "row tight" }, swatch, text);
  const match = () => {
    swatch.value = /^#[0-9a-f]{6}$/i.test(text.value) ? text.value : "#888888";
    row.classList.toggle("unset", !text.value);
  };
  swatch.addEventListener("input", () => place.set((text.value = swatch.value)));
  row.addEventListener("input", match);
  match();
  return row;
}

function range(schema, place, form) {
  if (typeof place.get() !== "object") return null;
  const end = (key, label) => {
    const own = { get: () => place.get()?.[key], set: (value) => place.set({ ...place.get(), [key]: value }) };
    return Object.assign(form.number(schema.properties[key], own), { ariaLabel: label });
  };
  return h("div", { class: "row tight" }, end("min", "Least"), h("small", { class: "whole" }, "to"), end("max", "Most"));
}

/** One value with a button that makes it the first of several, which take turns. */
const inTurns = (isMany, empty, more) => (schema, place, form) =>
  redrawn({ class: "items" }, (draw, box) => {
    const plain = { ...schema, "x-widget": undefined };
    const one = empty === "" ? { ...plain, type: "string" } : { ...plain, items: schema.items.items };
    if (isMany(place.get())) return form.list({ ...one, default: undefined }, place, schema.title);
    const add = () => {
      place.set([place.get() ?? empty, empty]);
      draw();
      $("input, button", $$(".item", box).findLast((item) => item.parentElement.parentElement === box)).focus();
    };
    const control = Object.assign(form.control(one, place, schema.title), { ariaLabel: schema.title });
    if (control.matches("div")) control.role = "group";
    return [control, h("div", { class: "row" }, button(more, add))];
  });

/** Each account or group with its settings folded beside it. */
const overrides = (schema, place, form) =>
  form.map({ ...form.resolve(schema.additionalProperties), "x-widget": "override" }, place, "Overrides", { list: "account-names", placeholder: "tiktok:@name or group:name", autocapitalize: "none" });

function override(schema, place, form) {
  const summary = () => Object.keys(schema.properties).filter((key) => place.get()[key] != null).map((key) => schema.properties[key].title).join(", ") || "Nothing differs yet";
  const own = {
    get path() { return place.path; }, // it changes as the name is typed
    get: place.get,
    set(value) {
      place.set(value);
      $("summary", box).textContent = summary();
    },
  };
  const box = fold({ class: "fold" }, summary(), () => form.object(schema, own));
  return box;
}

export const widgets = {
  lines: inTurns(Array.isArray, "", "+ Another, to take turns"),
  hashtags: inTurns((value) => value?.some?.(Array.isArray), [], "+ Another set, to take turns"),
  overrides,
  override,
  account: searching("account-names", "tiktok:@name"),
  collection: searching("collection-names", "Choose a collection"),
  board: listedAt("/api/accounts/boards", "board"),
  location: listedAt("/api/accounts/locations", "location"),
  timezone: searching("zone-names", "Search for a city"),
  time: native("time", /^\d\d:\d\d$/),
  date: native("date", /^\d{4}-\d\d-\d\d$/),
  url: native("url", /^\S+$/),
  weekdays,
  color,
  range,
  ...slideWidgets,
};
