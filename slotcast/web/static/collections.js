// Adding photos and assets. Photos join a queue, and each leaves it only once Slotcast has answered for it.
import { $, Refusal, api, attempt, finish, on } from "./common.js";
import { isLitter, onDrop } from "./drops.js";
import "./photos.js";

const MOST_NAMED = 10;
const HINT = $("#upload .drop small").textContent;
const queue = []; // { file, collection }, with no collection until the form has a name for it
const blankTally = () => ({ sent: 0, added: 0, restored: 0, duplicates: 0, faults: [], page: "" });
let tally = blankTally();

// Each request speaks for its own file alone, while others may have been added.
const leftOut = ({ source, message }, name) => `Left out ${source || name}: ${message.replace(/ Nothing was added\.$/, "")}`;

function show(progress, stalled = false) {
  $("#upload .drop small").textContent = queue.length ? progress : HINT;
  $("#upload").toggleAttribute("data-unsaved", queue.length > 0);
  $("#upload-again").hidden = !stalled;
}

/** One request a file, so that no folder is too big and one bad file holds up no other. */
async function send({ file, collection }) {
  const page = `/collections/${encodeURIComponent(collection)}`;
  const body = new FormData();
  body.append("files", file, file.name);
  try {
    const answer = await api("POST", `/api${page}/images?skip_unreadable=true`, body);
    for (const outcome of ["added", "restored", "duplicates"]) tally[outcome] += answer[outcome].length;
    tally.faults.push(...answer.strays.map((name) => `${name} is not a picture.`), ...answer.unreadable.map((fault) => leftOut(fault, file.name)));
    tally.page = page;
  } catch (error) {
    const misnamed = error.problems?.find((problem) => problem.field === "name");
    if (misnamed) {
      for (const each of queue) if (each.collection === collection) each.collection = "";
      throw new Refusal(422, { problems: [{ field: "collection", message: `The name ${misnamed.message}` }] });
    }
    const readable = await file.slice(0, 1).arrayBuffer().then(() => true, () => false);
    if (readable && ![413, 422, 500].includes(error.status)) throw error; // not this file's fault, so it stays in the queue
    const faults = readable ? (error.problems.length ? error.problems : [error]) : [{ message: "It was moved or changed. Choose it again." }];
    tally.faults.push(...faults.map((fault) => leftOut(fault, file.name)));
  }
}

async function upload() {
  try {
    for (; queue[0]?.collection; queue.shift(), tally.sent++) {
      show(`Uploading ${tally.sent + 1} of ${tally.sent + queue.length}…`);
      await send(queue[0]);
    }
  } finally {
    const stalled = Boolean(queue[0]?.collection);
    show(stalled ? `Still to add: ${queue.length}.` : "Name the collection, and these will be added.", stalled);
  }
}

async function conclude() {
  const { added, restored, duplicates, faults, page } = tally;
  tally = blankTally();
  const notes = [
    `Added ${added} of your photos.`,
    restored && `Lost and now restored: ${restored}.`,
    duplicates && `Already there: ${duplicates}.`,
  ];
  await finish({ notes: [...notes, ...new Set(faults)], failed: faults.length > 0 }, location.pathname === page ? "" : page);
}

async function receive(files = [], folder = "") {
  const form = $("#upload");
  queue.push(...files.map((file) => ({ file })));
  if (!queue.length) return;
  form.elements.collection.value ||= folder;
  if (!form.reportValidity()) return show("Name the collection, and these will be added.");
  for (const each of queue) each.collection ||= form.elements.collection.value.trim();
  await attempt($(".drop", form), upload); // an upload that is under way reaches these by itself
  if (!queue.length) await conclude();
}

on("change", "#upload [type=file]", (input) => {
  const [folder] = input.files[0]?.webkitRelativePath.split("/") ?? [];
  receive([...input.files].filter((file) => !isLitter(file.webkitRelativePath)), folder);
  input.value = "";
});
on("change", "#upload [name=collection]", () => receive());
on("click", "#upload-again", () => receive());
on("click", "#upload-folder", () => $("[webkitdirectory]").click());
on("submit", "#upload", (form, event) => event.preventDefault());
onDrop(receive);

// The browser has asked before leaving. Whoever leaves all the same is told on the next page what is missing.
addEventListener("pagehide", () => {
  if (!queue.length) return;
  const names = queue.slice(0, MOST_NAMED).map(({ file }) => file.name).join(", ") + (queue.length > MOST_NAMED ? ", …" : "");
  const note = `You left before ${queue.length} of your photos were added: ${names}\nAdd them again. Those already there are skipped.`;
  sessionStorage.setItem("notes", JSON.stringify([note, true]));
});

on("submit", "#asset", (form, event) => {
  event.preventDefault();
  attempt(event.submitter, async () => {
    const body = new FormData(form);
    const asset = await api("PUT", `/api/assets/${encodeURIComponent(body.get("name").trim())}`, body);
    await finish({ notes: [`Stored ${asset.name}.`] });
  });
});
