// The composer's card for each platform: the post as it would go there, and that platform's own wording.
// Every count and every fault comes from the server, which checks a post by the same rules when it is saved.
import { $, $$, api, capitalised, h, prose } from "./common.js";
import { changed, iconButton, kindOf, thumbnail } from "./thread-editor.js";

let own = {}; // platform -> its posts
let cards = new Map();
let asked = 0;

export const read = () => structuredClone(own);

export function fill(wordings) {
  own = structuredClone(wordings);
  cards = new Map();
}

const count = ({ length, limit }, name = "") =>
  h("span", { class: "badge", "data-state": length > limit ? "failed" : "planned" }, `${name} ${length} / ${limit}`.trim());
const action = (label, onclick, kind = "quiet small") => h("button", { type: "button", class: kind, onclick }, label);

/** Gives a platform these posts, or with none the shared ones again. */
function reword(platform, texts, focus = 0) {
  if (texts) own[platform] = texts;
  else delete own[platform];
  drawEditor(cards.get(platform));
  $$("textarea", cards.get(platform).editor)[focus]?.focus();
  changed();
}

function drawEditor({ platform, name, editor }) {
  const texts = own[platform];
  const box = (text, at) => h("div", { class: "row tight" },
    h("textarea", {
      name: `text_for.${platform}`,
      dir: "auto",
      "aria-label": texts.length > 1 ? `Post ${at + 1} for ${name}` : `Text for ${name}`,
      oninput: ({ target }) => {
        texts[at] = target.value;
        $(".error", editor)?.remove(); // the preview below says what is wrong now
      },
    }, text),
    texts.length > 1 && iconButton("close", `Remove post ${at + 1} for ${name}`, { onclick: () => reword(platform, texts.toSpliced(at, 1)) }));
  editor.hidden = !texts;
  if (!texts) return editor.replaceChildren();
  editor.replaceChildren(...texts.map(box), h("div", { class: "row" },
    action("Add a post", () => reword(platform, [...texts, ""], texts.length)),
    action("Use the shared text", () => reword(platform, null))));
}

function cardFor({ platform, name }) {
  if (!cards.has(platform)) {
    const [head, editor, body] = [h("div", { class: "row" }), h("div", { class: "field" }), h("div", { class: "stack" })];
    const element = h("article", { class: "card stack", "aria-label": name }, head, editor, body);
    cards.set(platform, { platform, name, head, editor, body, element });
    drawEditor(cards.get(platform));
  }
  return cards.get(platform);
}

function draw(preview, files) {
  const { platform, name, accounts, posts, first_comment, faults, notes, split } = preview;
  const { head, body, element } = cardFor(preview);
  const left = [...files];
  const shown = (post) => h("li", {},
    h("p", { class: "lines", dir: "auto" }, post.text),
    post.files > 0 && h("div", { class: "attachments" }, left.splice(0, post.files).map(thumbnail)),
    count(post));
  const comment = first_comment && h("li", {}, h("small", { class: "muted" }, "First comment"), h("p", { class: "lines", dir: "auto" }, first_comment));
  const said = (state) => (text) => h("div", { class: "banner", "data-state": state }, h("p", {}, prose(capitalised(text))));
  const start = () => reword(platform, posts.map((post) => post.text));
  head.replaceChildren(...[
    h("div", { class: "grow" }, h("h2", {}, name), h("small", { class: "muted" }, accounts.join(", "))),
    !own[platform] && action(`Reword for ${name}`, start),
  ].filter(Boolean));
  body.replaceChildren(...[
    h("ol", { class: "chain" }, posts.map(shown), comment),
    ...faults.map(said("failed")),
    split && h("div", {}, action(`Split into ${split.length} posts for ${name}`, () => reword(platform, split), "primary")),
    ...notes.map(said("needs_action")),
  ].filter(Boolean));
  return element;
}

/** A wording whose accounts were unticked stays in sight until it is removed. */
const unused = (platform) => ({
  platform, name: capitalised(platform), accounts: [], posts: [], notes: [], faults: ["No account is on this platform. Add one, or use the shared text."],
});

export async function show({ text, replies, files, first_comment, accounts, when, next_slot }) {
  const mine = ++asked;
  const media = [text, ...replies].map((_, post) => files.filter((file) => file.post === post).map(kindOf));
  const given = { text, replies, text_for: own, first_comment, accounts, media, alts: files.map((file) => file.alt) };
  if (when === "slot") given.next_slot = next_slot;
  const previews = await api("POST", "/api/posts/preview", given).catch(() => null);
  if (mine !== asked) return;
  $("#previews").toggleAttribute("data-stale", !previews);
  if (!previews) return;
  const shared = previews.filter(({ platform }) => !own[platform]);
  for (const [at, output] of $$("[data-part] output").entries()) {
    output.replaceChildren(...shared.filter(({ posts }) => posts[at]).map(({ name, posts }) => count(posts[at], name)));
  }
  const blank = !(text || files.length || Object.keys(own).length);
  const others = Object.keys(own).filter((platform) => !previews.some((each) => each.platform === platform)).map(unused);
  const elements = [...previews, ...others].map((each) => draw(blank ? { ...each, faults: [] } : each, files));
  // Cards are left in place where they can be, since moving one takes the focus from its text.
  const there = [...$("#previews").children];
  if (elements.length !== there.length || elements.some((element, at) => element !== there[at])) $("#previews").replaceChildren(...elements);
}
