// The editor's controls for slides: a slide with its own settings, a picture, and the styles as pictures.
import { $, attempt, capitalised, h } from "./common.js";
import { pickPhoto } from "./picker.js";
import { fold } from "./schema-form.js";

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

function style(schema, place) {
  if (!schema.enum.includes(place.get())) return null;
  const option = (name) => h(
    "label",
    {},
    h("input", { type: "radio", name: place.path, checked: name === place.get(), onchange: () => place.set(name) }),
    h("img", { src: `/api/style-sample?style=${name}`, alt: "", width: 240, height: 240, loading: "lazy" }),
    capitalised(name.replace("-", " ")),
  );
  return h("div", { class: "styles", role: "radiogroup" }, schema.enum.map(option));
}

export const slideWidgets = { slide, picture, style };
