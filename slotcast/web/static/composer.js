// Writing or changing a one-off post.
import { $, $$, Refusal, api, attempt, confirmed, finish, h, pageZone, same, showOnly } from "./common.js";
import { onDrop } from "./drops.js";
import { offerToCombine, reportTypedSince, saveOnce } from "./saving.js";
import { widgets } from "./widgets.js";

const COUNT_AFTER_MS = 150;
const PLAIN_FIELDS = ["source", "text", "idea", "first_comment", "options", "when", "at", "next_slot"];
const listed = (text, separator) => text.split(separator).map((part) => part.trim()).filter(Boolean);

const form = $("#composer");
const fields = form.elements;
let { post: id, version } = form.dataset;
let base = valuesOf(form); // as they were last saved
let files = null; // null while the post keeps the media that it has
let timer;
let counts = 0;

function valuesOf({ elements }) {
  const ticked = [...elements].filter((box) => box.name === "account" && box.checked).map((box) => box.value);
  const accounts = [...ticked, ...listed(elements.accounts.value, ",")];
  return { ...Object.fromEntries(PLAIN_FIELDS.map((name) => [name, elements[name].value])), accounts };
}

function fill(values) {
  const boxes = $$("[name=account]", form);
  for (const name of PLAIN_FIELDS) fields[name].value = values[name];
  for (const box of boxes) box.checked = values.accounts.includes(box.value);
  fields.accounts.value = values.accounts.filter((name) => !boxes.some((box) => box.value === name)).join(", ");
  update();
}

const keepsItsPlace = () => fields.next_slot.value === fields.next_slot.dataset.current;

function slotChosen() {
  if (keepsItsPlace()) return {};
  const inQueue = !$("#in-queue").hidden && { top: fields.top.checked, evergreen_days: Number(fields.evergreen_days.value) || null };
  return { next_slot: fields.next_slot.value, ...inQueue };
}

async function count() {
  const mine = ++counts;
  const shows = { pictures: Boolean($("#attached img")), video: Boolean($("#attached video, #attached .tag")) };
  const given = { text: fields.text.value, accounts: valuesOf(form).accounts, ...shows };
  const lengths = await api("POST", "/api/posts/length", given).catch(() => []);
  if (mine !== counts) return;
  const badge = ({ platform, length, limit }) =>
    h("span", { class: "badge", "data-state": length > limit ? "failed" : "planned" }, `${platform} ${length} / ${limit}`);
  $("#lengths").replaceChildren(...lengths.map(badge));
}

/** The editor's choice of a board or location, which here writes a line of the platform options. */
function offerChoice(platform, noun) {
  const holder = $(`#${noun}`);
  holder.hidden = !valuesOf(form).accounts.some((name) => name.toLowerCase().startsWith(`${platform}:`));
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
  $("#in-queue").hidden = fields.when.value !== "slot" || !$("[data-queue]:checked", form) || keepsItsPlace();
  $("#save").textContent = idea ? "Draft it" : ({ draft: "Save draft", now: "Publish now" }[fields.when.value] ?? "Schedule");
  clearTimeout(timer);
  timer = setTimeout(count, COUNT_AFTER_MS);
}

function attach(chosen) {
  files = chosen;
  form.dataset.unsaved = "";
  const preview = (file) => file.type.startsWith("video/")
    ? h("span", { class: "tag" }, file.name)
    : h("img", { src: URL.createObjectURL(file), alt: file.name });
  $("#attached").replaceChildren(...(files.length ? [h("div", { class: "attachments" }, files.map(preview))] : []));
  fields.media.value = "";
  update();
}

const addMedia = (chosen) => attach([...(files ?? []), ...chosen]);

function written(values) {
  const { source, when, accounts, first_comment, at } = values;
  const post = { accounts, first_comment, options: listed(values.options, "\n"), [source]: values[source] };
  post.draft = when === "draft" || source === "idea";
  if (when === "now") post.now = true;
  else if (when === "slot") Object.assign(post, slotChosen());
  // A time that was left alone is not sent, so the post keeps its seconds and its slot.
  else if (!at || at !== base.at) Object.assign(post, { at, timezone: pageZone() });
  return id ? { ...post, version } : post;
}

function send(post, media, key) {
  if (!media) return id ? api("PATCH", `/api/posts/${id}`, post, key) : api("POST", "/api/posts", post, key);
  const body = new FormData();
  body.append("post", JSON.stringify(post));
  for (const file of media) body.append("media", file, file.name);
  return id ? api("PUT", `/api/posts/${id}/media`, body, key) : api("POST", "/api/posts/with-media", body, key);
}

function adopt(saved) {
  ({ id, version } = saved);
  history.replaceState(null, "", `/posts/${id}`);
}

/** The post as it is now, read from its own page. */
async function fetchTheirs() {
  const html = await fetch(`/posts/${id}`).then((response) => response.text(), () => "");
  const other = $("#composer", new DOMParser().parseFromString(html, "text/html"));
  if (!other) throw new Refusal(0, { message: "Their version could not be read. Try again." });
  const stopped = "stopped" in other.dataset;
  const theirs = { ...valuesOf(other), ...(stopped && { when: "draft" }) };
  const take = (combined) => {
    [base, version] = [theirs, other.dataset.version];
    if (!files) $("#attached").replaceWith($("#attached", other));
    fill(combined);
  };
  return { base, theirs, take, version: other.dataset.version, note: stopped && "They have cancelled it, so it goes out only if you schedule it again." };
}

async function save() {
  const [sent, media] = [valuesOf(form), files];
  $("#trouble").hidden = true;
  $("#progress").textContent = "";
  let saved;
  try {
    saved = await saveOnce((key) => send(written(sent), media, key), (earlier) => {
      adopt(earlier);
      base = { ...base, at: "" }; // the earlier try may have moved it
    });
  } catch (error) {
    if (!(error.status === 409 && id && (await fetchTheirs()).version !== version)) throw error;
    return offerToCombine("post", () => valuesOf(form), fetchTheirs);
  }
  if (!same(valuesOf(form), sent) || files !== media) {
    adopt(saved);
    base = sent;
    return reportTypedSince(saved);
  }
  delete form.dataset.unsaved;
  form.inert = true; // until the next page comes
  await finish(saved, saved.queued ? `/queues/${saved.slot_of}` : "/posts");
}

form.addEventListener("input", () => {
  form.dataset.unsaved = "";
  update();
});
fields.media.addEventListener("change", () => addMedia(fields.media.files));
$("#no-media").addEventListener("click", () => attach([]));
onDrop(addMedia);
form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (fields.when.value === "now" && !(await confirmed("Post this now?", "Publish now"))) return;
  attempt($("#save"), save);
});
update();
