// The controls that the schema asks for with `x-widget`. One that returns nothing leaves the value to the plain control.
import { $$, api, h } from "./common.js";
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

export const widgets = {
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
