// The composer's posts: the first, its replies, and the files of each.
import { $, $$, api, h } from "./common.js";

const MOST_POSTS = 50;
const VIDEO = /\.(mp4|mov|m4v|webm)$/i;

const chosen = new Map(); // the files that are not uploaded yet, by id: { file, url }
let replies = [];
let files = []; // { post, id, alt }, by post. The id of a stored file is its media key
let current = 0; // the post that was last worked on

export const read = () => ({ replies: [...replies], files: files.map((each) => ({ ...each })) });
export const uploadOf = (id) => chosen.get(id)?.file;
export const kindOf = ({ id }) => (VIDEO.test(uploadOf(id)?.name ?? id) ? "video" : "picture");
export const changed = () => $("#composer").dispatchEvent(new Event("input"));

export function fill(values) {
  replies = [...values.replies];
  files = values.files.map((each) => ({ ...each })).sort((one, other) => one.post - other.post);
  while (replies.length < (files.at(-1)?.post ?? 0)) replies.push("");
  draw();
}

/** `focus` selects what gets the focus once the posts are drawn again. */
function rearranged(focus) {
  fill({ replies, files });
  if (focus) $(focus)?.focus();
  changed();
}

export function addFiles(picked, post = Math.min(current, replies.length)) {
  for (const file of picked) {
    const id = `new-${chosen.size}`;
    chosen.set(id, { file, url: URL.createObjectURL(file) });
    files.push({ post, id, alt: "" });
  }
  rearranged();
}

/** A browser cannot show every picture that can be posted, such as HEIC, so then the server makes the thumbnail. */
async function convert(upload, image) {
  const body = new FormData();
  body.append("file", upload.file);
  upload.converted ??= api("POST", "/api/posts/thumbnail", body).then(URL.createObjectURL, () => null);
  upload.url = await upload.converted;
  if (upload.url) image.src = upload.url;
  else image.replaceWith(named(upload));
}

const named = (upload) => h("span", { class: "unshown" }, upload.file.name);

export function thumbnail(file) {
  const upload = chosen.get(file.id);
  if (upload && (kindOf(file) === "video" || !upload.url)) return named(upload);
  if (kindOf(file) === "video") return h("video", { src: `/media/${file.id}`, preload: "metadata" });
  const image = h("img", { src: upload?.url ?? `/media/${file.id}?width=480`, alt: file.alt || (upload?.file.name ?? "") });
  if (upload) image.addEventListener("error", () => convert(upload, image), { once: true });
  return image;
}

/** Past the first or last file of its post, a file goes to the post before or after. */
function move(at, step) {
  const [file, other] = [files[at], files[at + step]];
  if (other?.post === file.post) [files[at], files[at + step]] = [other, file];
  else file.post += step;
  rearranged(`[data-file="${files.indexOf(file)}"] [data-step="${step}"]`);
}

export const iconButton = (name, label, attributes) => h(
  "button",
  { type: "button", class: "quiet square", "aria-label": label, title: label, ...attributes },
  $(`#icons [data-icon=${name}] svg`).cloneNode(true),
);

function fileRow(file, at) {
  const noun = `${kindOf(file)} ${at + 1}`;
  const stuck = (step, end) => file.post === end && files[at + step]?.post !== end;
  const mover = (name, word, step, end) =>
    iconButton(name, `Move ${noun} ${word}`, { "data-step": step, disabled: stuck(step, end), onclick: () => move(at, step) });
  const describe = ({ target }) => { file.alt = target.value; };
  const remove = () => {
    files.splice(at, 1);
    rearranged(`[data-part="${file.post}"] [type=file]`);
  };
  return h("li", { "data-file": String(at) }, thumbnail(file),
    h("textarea", { name: "alts", dir: "auto", placeholder: "Alt text: what does it show?", "aria-label": `Alt text of ${noun}`, oninput: describe }, file.alt),
    h("div", { class: "row tight" },
      mover("left", "earlier", -1, 0), mover("right", "later", 1, replies.length), iconButton("trash", `Remove ${noun}`, { onclick: remove })));
}

function removeReply(post) {
  replies.splice(post - 1, 1);
  for (const file of files) if (file.post >= post) file.post -= 1; // its files stay, on the post before
  rearranged(`[data-part="${post - 1}"] textarea`);
}

function replyBox(text, index) {
  const post = index + 1;
  const box = $("#reply").content.firstElementChild.cloneNode(true);
  box.dataset.part = post;
  $("label > span", box).textContent = `Post ${post + 1}`;
  Object.assign($("textarea", box), { name: `replies[${index}]`, value: text, oninput: ({ target }) => { replies[index] = target.value; } });
  $("[type=file]", box).ariaLabel = `Add pictures or a video to post ${post + 1}`;
  $(".row.tools", box).append(iconButton("close", `Remove post ${post + 1}`, { onclick: () => removeReply(post) }));
  return box;
}

function draw() {
  $("#replies").replaceChildren(...replies.map(replyBox));
  $("#add-reply").hidden = replies.length + 1 >= MOST_POSTS;
  const rows = files.map(fileRow);
  for (const [post, list] of $$("[data-part] .files").entries()) list.replaceChildren(...rows.filter((_, at) => files[at].post === post));
}

const partOf = (element) => Number(element.closest("[data-part]")?.dataset.part ?? current);

$("#composer").addEventListener("focusin", ({ target }) => { current = partOf(target); });
$("#composer").addEventListener("change", ({ target }) => {
  if (target.type !== "file") return;
  const picked = [...target.files];
  target.value = "";
  addFiles(picked, partOf(target));
});
$("#add-reply").addEventListener("click", () => {
  replies.push("");
  rearranged(`[data-part="${replies.length}"] textarea`);
});
