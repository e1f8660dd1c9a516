// The next slots and the slides of an unsaved automation. Each is asked for with only the settings that it
// depends on, so that it shows while the rest of the form is still incomplete.
import { $, $$, adviceLinks, api, h, localTime, prose } from "./common.js";

const PAUSE_MS = 40;
const ANY_SCHEDULE = { timezone: "UTC", posting_times: [{ time: "12:00" }] };
const ANY_CONTENT = { topic: "Preview" };

/** One request at a time: fast typing is shown as often as the server can draw it, and never queues up. */
function live(target, route, show) {
  let wanted, asked, busy;
  const ask = async () => {
    while (asked !== wanted) {
      asked = wanted;
      const content = await api("POST", route, JSON.parse(asked)).then(show, (error) => h("small", { class: "lines" }, prose(error.message), adviceLinks(error.advice)));
      target.replaceChildren(content);
    }
    busy = false;
  };
  return (body) => {
    wanted = JSON.stringify(body);
    if (busy || wanted === asked) return;
    busy = true;
    setTimeout(ask, asked ? PAUSE_MS : 0);
  };
}

/** The time in the automation's own zone, if the viewer's clock shows another. */
function there({ scheduled_for: instant, timezone }) {
  const on = (timeZone) => new Date(instant).toLocaleString("en-GB", { timeZone, weekday: "short", hour: "2-digit", minute: "2-digit" });
  const place = timezone.split("/").at(-1).replaceAll("_", " ");
  return on(timezone) === on() ? [] : [" ", h("small", { class: "there" }, `(${on(timezone)} ${place})`)];
}

const showSlots = live($("#slots"), "/api/automations/slots?count=6", (slots) =>
  slots.length
    ? h("ol", {}, slots.map((slot) => h("li", {}, localTime(slot.scheduled_for), there(slot), slot.account && h("small", {}, ` ${slot.account}`))))
    : h("small", {}, "None. Switch a posting time on."));

const showSample = live($("#sample"), "/api/automations/sample-slides", async (slides) => {
  const pictures = slides.map((jpeg, at) => h("img", { src: `data:image/jpeg;base64,${jpeg}`, alt: `Slide ${at + 1}` }));
  await Promise.allSettled(pictures.map((picture) => picture.decode())); // or the card would flicker
  return h("div", { class: "sample-slides" }, pictures);
});

// The script that is shown is the one that was last worked on. An override shows while it is being worked on.
let script = 0;
let override = -1;
let redraw = () => {};
document.addEventListener("focusin", ({ target }) => {
  const found = target.closest?.("[data-path]")?.dataset.path.match(/^content\.scripts\[(\d+)\]/);
  if (found) script = Number(found[1]);
  if (target.closest?.("#sections")) override = $$("[data-path=overrides] > .items > .item").findIndex((item) => item.contains(target));
  redraw();
});

function sampleContent({ scripts, hooks, variables, call_to_action, language }) {
  const slides = (scripts?.[script] ?? scripts?.[0])?.slides;
  if (slides?.length) return { scripts: [{ slides }], language };
  return { ...ANY_CONTENT, hooks: hooks?.[0] ? [hooks[0]] : [], variables, call_to_action, language };
}

const given = (settings) => Object.fromEntries(Object.entries(settings ?? {}).filter(([, value]) => value != null));

export function preview(draft) {
  const { id, kind, schedule, accounts, per_account } = draft;
  const overrides = Object.entries(draft.overrides ?? {});
  const own = given(overrides[override]?.[1]);
  const [content, look, images] = [{ ...draft.content, ...own }, { ...draft.look, ...given(own.look) }, own.images ?? draft.images];
  const zones = overrides.filter(([key, each]) => key && each?.timezone).map(([key, { timezone }]) => [key, { timezone }]);
  const jitterSeed = schedule?.jitter_minutes && id ? id : "preview";
  const each = per_account ? { per_account, accounts, overrides: Object.fromEntries(zones) } : {};
  redraw = () => preview(draft);
  showSlots({ id: jitterSeed, schedule, content: ANY_CONTENT, ...each });
  $("#sample-card").hidden = kind === "text";
  if (kind === "text") return;
  showSample({ id: "preview", schedule: ANY_SCHEDULE, content: sampleContent(content), look, images: images?.collection ? images : null });
}
