// Writing or changing a one-off post.
import { $, $$, api, attempt, confirmed, finish, h, pageZone, showOnly } from "./common.js";
import { widgets } from "./widgets.js";

const COUNT_AFTER_MS = 150;
const listed = (text, separator) => text.split(separator).map((part) => part.trim()).filter(Boolean);

const form = $("#composer");
const fields = form.elements;
const { post: id, version } = form.dataset;
let files = null; // null while the post keeps the media that it has
let timer;
let counts = 0;

const accounts = () => [...$$("[name=account]:checked", form).map((box) => box.value), ...listed(fields.accounts.value, ",")];

async function count() {
  const mine = ++counts;
  const shows = { pictures: Boolean($("#attached img")), video: Boolean($("#attached video, #attached .tag")) };
  const given = { text: fields.text.value, accounts: accounts(), ...shows };
  const lengths = await api("POST", "/api/posts/length", given).catch(() => []);
  if (mine !== counts) return;
  const badge = ({ platform, length, limit }) =>
    h("span", { class: "badge", "data-state": length > limit ? "failed" : "planned" }, `${platform} ${length} / ${limit}`);
  $("#lengths").replaceChildren(...lengths.map(badge));
}

/** The editor's choice of a board or location, which here writes a line of the platform options. */
function offerChoice(platform, noun) {
  const holder = $(`#${noun}`);
  holder.hidden = !accounts().some((name) => name.toLowerCase().startsWith(`${platform}:`));
  if (holder.hidden || holder.firstElementChild) return;
  const start = `${platform}.${noun}=`;
  const lines = () => listed(fields.options.value, "\n");
  const get = () => lines().find((line) => line.startsWith(start))?.slice(start.length) ?? "";
  const set = (value) => {
    fields.options.value = [...lines().filter((line) => !line.startsWith(start)), ...(value ? [start + value] : [])].join("\n");
  };
  holder.append(widgets[noun](null, { get, set }, { text: () => h("input", { type: "hidden", value: get() }) }));
  holder.closest("details").open = true;
}

function update() {
  offerChoice("pinterest", "board");
  offerChoice("google_business_profile", "location");
  const idea = fields.source.value === "idea";
  if (idea && fields.when.value === "now") fields.when.value = "draft";
  $("[name=when][value=now]", form).closest("label").hidden = idea;
  showOnly(form, "source", fields.source.value);
  showOnly(form, "when", fields.when.value);
  fields.at.required = fields.when.value === "at";
  $("#save").textContent = idea ? "Draft it" : ({ draft: "Save draft", now: "Publish now" }[fields.when.value] ?? "Schedule");
  clearTimeout(timer);
  timer = setTimeout(count, COUNT_AFTER_MS);
}

function attach(chosen) {
  files = [...chosen];
  const preview = (file) => file.type.startsWith("video/")
    ? h("span", { class: "tag" }, file.name)
    : h("img", { src: URL.createObjectURL(file), alt: file.name });
  $("#attached").replaceChildren(...(files.length ? [h("div", { class: "attachments" }, files.map(preview))] : []));
  fields.media.value = "";
  update();
}

function written() {
  const source = fields.source.value;
  const when = fields.when.value;
  const post = { accounts: accounts(), first_comment: fields.first_comment.value, options: listed(fields.options.value, "\n") };
  post[source] = fields[source].value;
  post.draft = when === "draft" || source === "idea";
  if (when === "now") post.now = true;
  else if (when === "slot") post.next_slot = fields.next_slot.value;
  // A time that was left alone is not sent, so the post keeps its seconds and its slot.
  else if (fields.at.value !== fields.at.defaultValue) Object.assign(post, { at: fields.at.value, timezone: pageZone() });
  return id ? { ...post, version } : post;
}

function save() {
  if (!files) return id ? api("PATCH", `/api/posts/${id}`, written()) : api("POST", "/api/posts", written());
  const body = new FormData();
  body.append("post", JSON.stringify(written()));
  for (const file of files) body.append("media", file);
  return id ? api("PUT", `/api/posts/${id}/media`, body) : api("POST", "/api/posts/with-media", body);
}

form.addEventListener("input", () => {
  form.dataset.unsaved = "";
  update();
});
fields.media.addEventListener("change", () => attach(fields.media.files));
$("#no-media").addEventListener("click", () => attach([]));
$(".drop", form).addEventListener("dragover", (event) => event.preventDefault());
$(".drop", form).addEventListener("drop", (event) => {
  event.preventDefault();
  attach(event.dataTransfer.files);
});
form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (fields.when.value === "now" && !(await confirmed("Post this now?", "Publish now"))) return;
  attempt($("#save"), async () => {
    const saved = await save();
    delete form.dataset.unsaved;
    await finish(saved, "/posts");
    await new Promise(() => {}); // stays busy until the next page comes, so that a second press adds nothing
  });
});
update();
