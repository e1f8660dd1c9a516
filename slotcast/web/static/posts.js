// The list, the composer and the import of one-off posts.
import { $, $$, Refusal, api, attempt, confirmed, finish, h, on, prose, toast } from "./common.js";

const COUNT_AFTER_MS = 150;
const MOST_ROWS_SHOWN = 1000;
const timezone = () => $("#main").dataset.zone;
const listed = (text, separator) => text.split(separator).map((part) => part.trim()).filter(Boolean);

function showOnly(form, attribute, value) {
  for (const part of $$(`[data-${attribute}]`, form)) part.hidden = !part.dataset[attribute].split(" ").includes(value);
}

let moving;
on("click", "[data-move]", (button) => {
  moving = { ...button.dataset };
  $("#move-form").elements.at.value = moving.at;
  $("#move").showModal();
});
on("submit", "#move-form", (form, event) => {
  event.preventDefault();
  const { move: path, at: before, version } = moving;
  const at = form.elements.at.value;
  const change = { ...(at !== before && { at, timezone: timezone() }), ...(version && { version, draft: false }) };
  attempt(event.submitter, async () => finish((await api("PATCH", path, change)).notes));
});

function compose(form) {
  const fields = form.elements;
  const { post: id, version } = form.dataset;
  let files = null; // null while the post keeps the media that it has
  let timer;
  let counts = 0;

  const accounts = () => [...$$("[name=account]:checked", form).map((box) => box.value), ...listed(fields.accounts.value, ",")];

  async function count() {
    const mine = ++counts;
    const given = { text: fields.text.value, accounts: accounts(), video: Boolean($("#attached video, #attached .tag")) };
    const lengths = await api("POST", "/api/posts/length", given).catch(() => []);
    if (mine !== counts) return;
    const badge = ({ platform, length, limit }) =>
      h("span", { class: "badge", "data-state": length > limit ? "failed" : "planned" }, `${platform} ${length} / ${limit}`);
    $("#lengths").replaceChildren(...lengths.map(badge));
  }

  function update() {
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
    else if (fields.at.value !== fields.at.defaultValue) Object.assign(post, { at: fields.at.value, timezone: timezone() });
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
      const { notes } = await save();
      delete form.dataset.unsaved;
      await finish(notes, "/posts");
      await new Promise(() => {}); // stays busy until the next page comes, so that a second press adds nothing
    });
  });
  update();
}

function importer(form) {
  const fields = form.elements;
  const report = $("#bad-rows");
  const update = () => showOnly(form, "into", fields.into.value ? "scripts" : "posts");

  function showBadRows(problems) {
    const line = ({ source, field, message }) =>
      h("li", {}, h("b", {}, source), h("p", { class: "grow" }, prose(field ? `${field}: ${message}` : message)));
    const count = `${problems.length.toLocaleString("en")} problem${problems.length > 1 ? "s" : ""}`;
    const cut = problems.length > MOST_ROWS_SHOWN ? `; the first ${MOST_ROWS_SHOWN}` : "";
    const lines = problems.slice(0, MOST_ROWS_SHOWN).map(line);
    report.replaceChildren(h("h2", {}, `Nothing was imported: ${count}${cut}`), h("ul", { class: "list" }, lines));
    report.hidden = false;
    report.scrollIntoView({ block: "nearest" });
    fields.file.value = ""; // a browser refuses to send a file that has changed since it was chosen
  }

  async function send(check) {
    const given = new FormData(form);
    const into = fields.into.value;
    const names = into ? ["sheet"] : ["sheet", "timezone", "date_order", "account", "draft"];
    const query = new URLSearchParams(names.filter((name) => given.get(name)).map((name) => [name, given.get(name)]));
    if (check) query.set("check", "true");
    const body = new FormData();
    body.append("file", fields.file.files[0]);
    for (const file of into ? [] : fields.media.files) body.append("media", file);
    report.hidden = true;
    try {
      const { notes } = await api("POST", `/api/${into ? `automations/${into}` : "posts"}/import?${query}`, body);
      if (check || into) toast(notes.join("\n"));
      else await finish(notes, "/posts");
    } catch (error) {
      if (!(error instanceof Refusal && error.problems.length)) throw error;
      showBadRows(error.problems);
    }
  }

  fields.into.addEventListener("change", update);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    attempt(event.submitter, () => send(event.submitter.value === "check"));
  });
  update();
}

if ($("#composer")) compose($("#composer"));
if ($("#importer")) importer($("#importer"));
