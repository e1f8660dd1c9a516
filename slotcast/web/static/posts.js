// Moving a one-off post from the list, and cancelling those that are ticked.
import { $, api, attempt, confirmed, finish, on, pageZone, picked } from "./common.js";
import { saveOnce } from "./saving.js";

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
  const change = { ...(at !== before && { at, timezone: pageZone() }), ...(version && { version, draft: false }) };
  const adopt = (earlier) => version && path.endsWith(earlier.id) && (change.version = earlier.version);
  attempt(event.submitter, async () => finish(await saveOnce((key) => api("PATCH", path, change, key), adopt)));
});

on("click", "#cancel-picked", async (button) => {
  const ids = picked().map((box) => box.value);
  const posts = ids.length === 1 ? "1 post" : `${ids.length} posts`;
  if (!(await confirmed(`${posts} will not go out. You can bring each back from Past.`, `Cancel ${posts}`))) return;
  attempt(button, async () => {
    const { notes, advice } = await api("POST", "/api/posts/cancel", { ids });
    await finish({ notes: [`Cancelled ${posts}.`, ...notes.slice(ids.length)], advice }); // the first notes name each post
  });
});
