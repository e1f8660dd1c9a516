import { $, Refusal, api, attempt, finish, on } from "./common.js";
import "./photos.js";

// Each request speaks for its own file alone, while others may have been added.
const leftOut = ({ source, message }, name) => `Left out ${source || name}: ${message.replace(/ Nothing was added\.$/, "")}`;

/** One request a file, so that no folder is too big and one bad file holds up no other. */
async function upload(form, files) {
  const progress = $(".drop small", form);
  const hint = progress.textContent;
  const page = `/collections/${encodeURIComponent(form.elements.collection.value.trim())}`;
  const tally = { added: 0, restored: 0, duplicates: 0 };
  const faults = [];
  for (const [index, file] of files.entries()) {
    progress.textContent = `Uploading ${index + 1} of ${files.length}…`;
    const body = new FormData();
    body.append("files", file);
    try {
      const answer = await api("POST", `/api${page}/images?skip_unreadable=true`, body);
      tally.added += answer.added.length;
      tally.restored += answer.restored.length;
      tally.duplicates += answer.duplicates.length;
      faults.push(...answer.strays.map((name) => `${name} is not a picture.`), ...answer.unreadable.map((fault) => leftOut(fault, file.name)));
    } catch (error) {
      const misnamed = error.problems?.find((problem) => problem.field === "name");
      if (misnamed) {
        waiting.set(form, files);
        throw new Refusal(422, { problems: [{ field: "collection", message: `The name ${misnamed.message}` }] });
      }
      if (files.length === 1) throw error;
      faults.push(...(error.problems?.length ? error.problems : [error]).map((fault) => leftOut(fault, file.name)));
    } finally {
      progress.textContent = hint;
    }
  }
  const notes = [
    `Added ${tally.added} of your photos.`,
    tally.restored && `Lost and now restored: ${tally.restored}.`,
    tally.duplicates && `Already there: ${tally.duplicates}.`,
  ];
  const elsewhere = tally.added + tally.restored + tally.duplicates > 0 && location.pathname !== page;
  await finish({ notes: [...notes, ...new Set(faults)], failed: faults.length > 0 }, elsewhere ? page : "");
}

const waiting = new WeakMap(); // files that were given before the collection had a name

function receive(form, files = waiting.get(form) ?? []) {
  waiting.set(form, files);
  if (!files.length) return;
  if (!form.reportValidity()) {
    $(".drop small", form).textContent = "Name the collection, and these will be added.";
    return;
  }
  waiting.delete(form);
  attempt($(".drop", form), () => upload(form, files));
}

on("change", "[data-upload] [type=file]", (input) => {
  receive(input.form, [...input.files]);
  input.value = "";
});
on("change", "[data-upload] [name=collection]", (input) => receive(input.form));
on("submit", "[data-upload]", (form, event) => event.preventDefault());

// The whole page takes a drop, since a near miss would open the file in place of the dashboard.
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (event.target.type === "file" || !event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    $(".drop").classList.toggle("over", type === "dragover");
    if (type === "drop") receive($("[data-upload]"), [...event.dataTransfer.files]);
  });
}

on("submit", "#asset", (form, event) => {
  event.preventDefault();
  attempt(event.submitter, async () => {
    const body = new FormData(form);
    const asset = await api("PUT", `/api/assets/${encodeURIComponent(body.get("name").trim())}`, body);
    await finish({ notes: [`Stored ${asset.name}.`] });
  });
});
