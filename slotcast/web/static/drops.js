// Files that are dropped on a page, where a folder stands for all the files in it.
import { $, toast } from "./common.js";

/** What a system leaves in folders, which a person never means to add. */
export const isLitter = (path) => /(^|\/)(\.|__MACOSX(\/|$)|Thumbs\.db$|desktop\.ini$)/.test(path);

async function filesIn(entry) {
  if (entry.isFile) return [await new Promise((resolve, reject) => entry.file(resolve, reject))];
  const [reader, entries, files] = [entry.createReader(), [], []];
  // A browser hands over a hundred entries at a time.
  for (let some; (some = await new Promise((resolve, reject) => reader.readEntries(resolve, reject))).length; ) entries.push(...some);
  entries.sort((one, other) => one.name.localeCompare(other.name, undefined, { numeric: true }));
  for (const each of entries) if (!isLitter(each.name)) files.push(...(await filesIn(each)));
  return files;
}

/** Calls `receive(files, folder)`. The whole page takes a drop, since a near miss would open the file in its place. */
export function onDrop(receive) {
  async function read({ items }) {
    // Taken at once: the items are gone after the first wait.
    const dropped = [...items].filter(({ kind }) => kind === "file").map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
    const folder = dropped.find(([entry]) => entry?.isDirectory)?.[0].name;
    const found = await Promise.all(dropped.map(([entry, file]) => (entry?.isDirectory ? filesIn(entry) : file))).catch(() => null);
    if (found?.flat().length) receive(found.flat(), folder);
    else toast(`Nothing was added: ${folder} ${found ? "is empty" : "could not be read"}.`, true);
  }
  for (const type of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(type, (event) => {
      if (event.target.type === "file" || !event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      $(".drop").classList.toggle("over", type === "dragover");
      if (type === "drop") read(event.dataTransfer);
    });
  }
}
