// Choosing a photo from the collections, in the page's `photo_picker` dialog.
import { $, api, attempt, h } from "./common.js";

async function everything(path) {
  const items = [];
  for (let offset = 0; offset !== null; ) {
    const page = await api("GET", `${path}?limit=1000&offset=${offset}`);
    items.push(...page.items);
    offset = page.next_offset;
  }
  return items;
}

/** `choose` gets the image and its COLLECTION/FILE. The dialog stays open to show a refusal, until `choose` closes it. */
export async function pickPhoto(choose) {
  const select = $("#picker-collection");
  const show = async () => {
    const collection = select.value;
    const images = collection ? await everything(`/api/collections/${encodeURIComponent(collection)}/images`) : [];
    const names = images.map(({ name }) => name.toLowerCase());
    const file = ({ id }, at) => (names.indexOf(names[at]) === names.lastIndexOf(names[at]) ? images[at].name : id);
    const choice = (image, at) => h(
      "button",
      { onclick: (event) => attempt(event.currentTarget, () => choose(image, `${collection}/${file(image, at)}`)) },
      h("img", { src: `/media/${image.key}?width=240`, alt: image.name, loading: "lazy" }),
    );
    $("#picker-photos").replaceChildren(...images.map(choice));
    if (!collection) $("#picker-photos").append(h("a", { href: "/collections" }, "Add photos"));
  };
  select.replaceChildren(...(await everything("/api/collections")).map(({ name }) => new Option(name, name)));
  select.onchange = () => attempt(select, show);
  await show();
  $("#picker").showModal();
}
