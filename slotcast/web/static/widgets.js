// The controls that the schema asks for with `x-widget`. One that returns nothing leaves the value to the plain control.
import { $$, h } from "./common.js";

const DAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];
const isText = (place) => typeof (place.get() ?? "") === "string";
const matches = (place, pattern) => !place.get() || pattern.test(place.get());
const native = (type, pattern) => (schema, place, form) => matches(place, pattern) && form.text(schema, place, { type });

/** A text box that searches the datalist with this id, and takes any other text too. */
const searching = (list, placeholder) => (schema, place, form) =>
  isText(place) && form.text(schema, place, { list, placeholder, autocomplete: "off", autocapitalize: "none" });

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

export const widgets = {
  account: searching("account-names", "tiktok:@name"),
  collection: searching("collection-names", "Choose a collection"),
  timezone: searching("zone-names", "Search for a city"),
  time: native("time", /^\d\d:\d\d$/),
  date: native("date", /^\d{4}-\d\d-\d\d$/),
  url: native("url", /^\S+$/),
  weekdays,
  color,
  range,
};
