// The editor's controls for slides: a slide with its own settings, a picture, and the styles as pictures.
import { $, $$, attempt, capitalised, h } from "./common.js";
import { pickPhoto } from "./picker.js";
import { fold, redrawn } from "./schema-form.js";

/** Its text, with its settings folded under it. One that sets nothing is saved as its text alone. */
function slide(schema, place, form) {
  const read = () => (typeof place.get() === "object" ? { ...place.get() } : { text: place.get() });
  if (typeof (read().text ?? "") !== "string") return null;
  const settings = () => Object.keys(read()).filter((key) => key !== "text" && read()[key] != null);
  const summary = () => (settings().length ? `Its own ${settings().join(", ")}` : "Picture and style");
  const whole = {
    path: place.path,
    get: read,
    set({ text = "", ...rest }) {
      const own = Object.entries(rest).filter(([, value]) => value != null);
      place.set(own.length ? { text, ...Object.fromEntries(own) } : text);
      $("summary", more).textContent = summary();
    },
  };
  const words = { get: () => read().text, set: (text) => whole.set({ ...read(), text }) };
  const number = Number(place.path.match(/\[(\d+)\]$/)[1]) + 1;
  const more = fold({}, summary(), () => form.object(form.schema.$defs.SlideLook, whole));
  return h("div", { class: "own-slide" }, form.text({ "x-widget": "textarea" }, words, { "aria-label": `Text of slide ${number}` }), more);
}

function picture(schema, place, form) {
  if (typeof (place.get() ?? "") !== "string") return null;
  const text = form.text(schema, place, { "data-main": true, autocapitalize: "none" });
  const take = (image, name) => {
    place.set((text.value = name));
    $("#picker").close();
  };
  const choose = h("button", { type: "button", onclick: () => attempt(choose, () => pickPhoto(take)) }, "Choose");
  return h("div", { class: "row tight" }, text, choose);
}

/** One style, or with the switch on, several that take turns. An override may have none. */
function style(schema, place, form) {
  const names = schema.items.enum;
  const chosen = () => [place.get() ?? []].flat();
  if (!chosen().every((name) => names.includes(name))) return null;
  const optional = schema.type.includes("null");
  return redrawn({ class: "items" }, (draw, box) => {
    const many = Array.isArray(place.get());
    const pick = (name, on) => place.set(!many ? name : on ? [...chosen(), name] : chosen().filter((each) => each !== name));
    const input = (name) => h("input", { type: many ? "checkbox" : "radio", name: place.path, checked: name ? chosen().includes(name) : !place.get(), onchange: ({ target }) => pick(name, target.checked) });
    const option = (name) => h(
      "label",
      {},
      input(name),
      name ? h("img", { src: `/api/style-sample?style=${name}`, alt: "", width: 240, height: 240, loading: "lazy" }) : h("span", { class: "same" }),
      name ? capitalised(name.replace("-", " ")) : "Unchanged",
    );
    const turns = form.toggle(many, (on) => {
      place.set(on ? chosen() : chosen()[0]);
      draw();
      $$("input", box).at(-1).focus();
    });
    return [
      h("div", { class: "styles", role: many ? "group" : "radiogroup", "aria-label": schema.title }, optional && !many && option(), names.map(option)),
      h("label", { class: "row tight" }, turns, "Several that take turns"),
    ];
  });
}

export const slideWidgets = { slide, picture, style };
