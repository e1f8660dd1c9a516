// Moving a one-off post from the list.
import { $, api, attempt, finish, on, pageZone } from "./common.js";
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
