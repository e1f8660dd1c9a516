// Writing or changing a one-off post.
import { $, $$, Refusal, api, attempt, confirmed, finish, h, pageZone, same, showOnly } from "./common.js";
import { onDrop } from "./drops.js";
import * as previews from "./post-previews.js";
import { offerToCombine, reportTypedSince, saveOnce } from "./saving.js";
import * as thread from "./thread-editor.js";
import { widgets } from "./widgets.js";

const PREVIEW_AFTER_MS = 150;
const PLAIN_FIELDS = ["source", "text", "idea", "first_comment", "options", "when", "at", "next_slot"];
const listed = (text, separator) => text.split(separator).map((part) => part.trim()).filter(Boolean);

const form = $("#composer");
const fields = form.elements;
let { post: id, version } = form.dataset;
let base = savedIn(form); // the values as they were last saved
let timer;

function plainValues({ elements }) {
  const ticked = [...elements].filter((box) => box.name === "account" && box.checked).map((box) => box.value);
  const accounts = [...ticked, ...listed(elements.accounts.value, ",")];
  return { ...Object.fromEntries(PLAIN_FIELDS.map((name) => [name, elements[name].value])), accounts };
}

function savedIn(page) {
  const { replies = [], text_for = {}, media = [], reply_media = [], alts = [] } = JSON.parse(page.dataset.saved ?? "{}");
  const files = [media, ...reply_media].flatMap((keys, post) => keys.map((id) => ({ post, id })));
  return { ...plainValues(page), replies, files: files.map((file, at) => ({ ...file, alt: alts[at] ?? "" })), text_for };
}

const keepsItsPlace = () => fields.next_slot.value === fields.next_slot.dataset.current;

function slotChosen() {
  if (keepsItsPlace()) return {};
  const inQueue = !$("#in-queue").hidden && { top: fields.top.checked, evergreen_days: Number(fields.evergreen_days.value) || null };
  return { next_slot: fields.next_slot.value, ...inQueue };
}

const values = () => ({ ...plainValues(form), ...thread.read(), text_for: previews.read() });

function fill(given) {
  thread.fill(given);
  previews.fill(given.text_for);
  const boxes = $$("[name=account]", form);
  for (const name of PLAIN_FIELDS) fields[name].value = given[name];
  for (const box of boxes) box.checked = given.accounts.includes(box.value);
  fields.accounts.value = given.accounts.filter((name) => !boxes.some((box) => box.value === name)).join(", ");
  update();
}

/** The editor's choice of a board or location, which here writes a line of the platform options. */
function offerChoice(platform, noun) {
  const holder = $(`#${noun}`);
  holder.hidden = !plainValues(form).accounts.some((name) => name.toLowerCase().startsWith(`${platform}:`));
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
  timer = setTimeout(() => previews.show(values()), PREVIEW_AFTER_MS);
}

function written(values) {
  const { source, when, accounts, first_comment, at } = values;
  const post = { accounts, first_comment, options: listed(values.options, "\n"), [source]: values[source] };
  const takenBack = Object.fromEntries(Object.keys(base.text_for).map((platform) => [platform, null]));
  if (source === "text") Object.assign(post, { replies: values.replies, text_for: { ...takenBack, ...values.text_for } });
  post.alts = values.files.map((file) => file.alt);
  post.draft = when === "draft" || source === "idea";
  if (when === "now") post.now = true;
  else if (when === "slot") Object.assign(post, slotChosen());
  // A time that was left alone is not sent, so the post keeps its seconds and its slot.
  else if (!at || at !== base.at) Object.assign(post, { at, timezone: pageZone() });
  return id ? { ...post, version } : post;
}

const layoutOf = (files) => files?.map(({ post, id }) => [post, id]);

function send(values, key) {
  const post = written(values);
  if (same(layoutOf(values.files), layoutOf(base.files))) {
    return id ? api("PATCH", `/api/posts/${id}`, post, key) : api("POST", "/api/posts", post, key);
  }
  const body = new FormData();
  const layout = values.files.map((file) => ({ post: file.post + 1, key: thread.uploadOf(file.id) ? null : file.id }));
  body.append("post", JSON.stringify({ ...post, layout }));
  for (const upload of values.files.map((file) => thread.uploadOf(file.id))) if (upload) body.append("media", upload, upload.name);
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
  const theirs = { ...savedIn(other), ...(stopped && { when: "draft" }) };
  const take = (combined) => {
    [base, version] = [theirs, other.dataset.version];
    fill(combined);
  };
  return { base, theirs, take, version: other.dataset.version, note: stopped && "They have cancelled it, so it goes out only if you schedule it again." };
}

async function save() {
  const sent = values();
  $("#trouble").hidden = true;
  $("#progress").textContent = "";
  let saved;
  try {
    saved = await saveOnce((key) => send(sent, key), (earlier) => {
      adopt(earlier);
      base = { ...base, at: "", files: undefined }; // the earlier try may have changed them
    });
  } catch (error) {
    if (!(error.status === 409 && id && (await fetchTheirs()).version !== version)) throw error;
    return offerToCombine("post", values, fetchTheirs);
  }
  if (!same(values(), sent)) {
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
onDrop((files) => thread.addFiles(files));
form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (fields.when.value === "now" && !(await confirmed("Post this now?", "Publish now"))) return;
  attempt($("#save"), save);
});
fill(base);
