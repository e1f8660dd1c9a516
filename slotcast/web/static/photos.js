// A collection's stock search, and each photo's focus point.
import { $, api, attempt, finish, on, Refusal } from "./common.js";

const STEP = 0.05;
const ARROWS = { ArrowLeft: [-STEP, 0], ArrowRight: [STEP, 0], ArrowUp: [0, -STEP], ArrowDown: [0, STEP] };
let route, point;

on("submit", "#stock", (form, event) => {
  event.preventDefault();
  attempt(event.submitter, async () => {
    const { name, search } = Object.fromEntries(new FormData(form));
    if (!name.trim()) throw new Refusal(422, { problems: [{ field: "name", message: "name the collection" }] });
    const page = `/collections/${encodeURIComponent(name.trim())}`;
    const { added, restored, unreadable } = await api("POST", `/api${page}/search`, { search });
    const notes = [`Added ${added.length + restored.length} from Pexels.`, ...unreadable.map(({ source, message }) => `Left out ${source}: ${message}`)];
    await finish({ notes }, location.pathname === page ? "" : page);
  });
});

function mark(next) {
  point = next && next.map((share) => Math.round(Math.min(1, Math.max(0, share)) * 1000) / 1000);
  const [across, down] = (point ?? [0.5, 0.5]).map((share) => `${Math.round(share * 100)}%`);
  Object.assign($("#focus-mark").style, { left: across, top: down });
  $("#focus-mark").hidden = !point;
  $("#focus-place").textContent = point ? `${across} across, ${down} down` : "Automatic: faces first, then what draws the eye";
}

const save = (control) => attempt(control, async () => finish(await api("PATCH", route, { focus: point })));

on("click", "[data-focus]", (button) => {
  route = button.dataset.route;
  $("#focus-photo img").src = button.dataset.photo;
  mark(JSON.parse(button.dataset.focus));
  $("#focus").showModal();
  $("#focus-photo").focus();
});
on("keydown", "#focus-photo", (photo, event) => {
  if (!ARROWS[event.key]) return;
  event.preventDefault();
  mark((point ?? [0.5, 0.5]).map((share, axis) => share + ARROWS[event.key][axis]));
});
on("click", "#focus-photo", (photo, event) => {
  const { left, top, width, height } = photo.getBoundingClientRect();
  if (event.detail) mark([(event.clientX - left) / width, (event.clientY - top) / height]); // Enter has no place
  save(photo);
});
on("click", "#focus-automatic", (button) => {
  mark(null);
  save(button);
});
