// The sharp side of benchmarks/render.py: node sharp.cjs FOLDER JOB... Prints the time of one slideshow for each job.
// A job is a mode and a size, as in shaded:1080:1920.
const assert = require("node:assert");
const fs = require("node:fs");
const sharp = require(`${__dirname}/../.peers/node_modules/sharp`);

const [folder, ...jobs] = process.argv.slice(2);
const captions = JSON.parse(fs.readFileSync(`${folder}/captions.json`));
const photos = captions.map((_, index) => fs.readFileSync(`${folder}/${index}.jpg`));
const cover = (photo, width, height, position) => sharp(photo).rotate().resize(width, height, { position });
const svg = (width, height, body) => Buffer.from(`<svg width="${width}" height="${height}">${body}</svg>`);
const each = (items, work) => Promise.all(items.map(work));

// Without a size, the overlay is no larger than its text.
function overlay(caption, size) {
  const lines = caption.match(/\S.{0,15}(?=\s|$)/g);
  const [across, down] = size ?? [800, lines.length * 94 + 20];
  const top = (down - lines.length * 94) / 2 + 70;
  const spans = lines.map((line, row) => `<tspan x="${across / 2}" y="${top + row * 94}">${line}</tspan>`);
  const text = `<text font-family="sans-serif" font-weight="bold" font-size="78" text-anchor="middle" fill="white"
    stroke="black" stroke-width="13" paint-order="stroke">${spans.join("")}</text>`;
  return { input: svg(across, down, text) };
}

// Tuned: all slides at once, only the text's box composited, and no second pass over the Huffman tables.
const tuned = (image, index, under = [], gravity = "centre") =>
  image.composite([...under, { ...overlay(captions[index]), gravity }]).jpeg({ quality: 90, optimiseCoding: false }).toBuffer();

// Untimed: each photo is cropped for exactly this slide or cell. Kept on disk, since later rounds need the same.
const prepare = (width, height) =>
  each(photos, async (photo, index) => {
    const file = `${folder}/${index}-${width}x${height}.jpg`;
    if (!fs.existsSync(file)) await cover(photo, width, height).jpeg({ quality: 90 }).toFile(file);
    return fs.readFileSync(file);
  });

async function raw(image) {
  const { data, info } = await image.raw().toBuffer({ resolveWithObject: true });
  return { input: data, raw: { width: info.width, height: info.height, channels: info.channels } };
}

async function over(width, height, under) {
  const prepared = await prepare(width, height);
  return () => each(prepared, (photo, index) => tuned(sharp(photo), index, under));
}

async function grid(width, height, columns) {
  const prepared = await prepare(width / columns, height / 2);
  const cells = (first) => [...prepared, ...prepared].slice(first, first + columns * 2);
  return () => each(photos, (_, index) => tuned(sharp(cells(index), { join: { across: columns } }), index));
}

// A whole photo, prepared at the size that it is shown in. One shadow serves all, unmeasured, and corners stay square.
async function whole(width, height, backdrop) {
  const prepared = await prepare(968, 726);
  const shape = `<rect x="56" y="84" width="968" height="726" rx="24" opacity="0.4"/>`;
  const shadow = await raw(sharp(svg(width, 894, shape)).blur(28));
  return () => each(prepared, async (photo, index) => tuned(await backdrop(photo), index, [shadow, { input: photo }], "north"));
}

async function gradient(width, height) {
  const colours = `<linearGradient id="g" x2="0" y2="1"><stop stop-color="navy"/><stop offset="1" stop-color="teal"/></linearGradient>`;
  const plain = await raw(sharp(svg(width, height, `${colours}<rect width="100%" height="100%" fill="url(#g)"/>`)).removeAlpha());
  return () => sharp(plain.input, { raw: plain.raw });
}

// Each does what is not timed, and returns the function that draws a slideshow.
const modes = {
  plain: (width, height) => async () => {
    const slides = [];
    for (const [index, photo] of photos.entries()) {
      const slide = cover(photo, width, height).composite([overlay(captions[index], [width, height])]);
      slides.push(await slide.jpeg({ quality: 90 }).toBuffer());
    }
    return slides;
  },
  attention: (width, height) => () => each(photos, (photo, index) => tuned(cover(photo, width, height, "attention"), index)),
  prepared: (width, height) => over(width, height, []),
  shaded: (width, height) => over(width, height, [{ input: Buffer.alloc(width * height * 4, 60), raw: { width, height, channels: 4 } }]),
  "1x2": (width, height) => grid(width, height, 1),
  "2x2": (width, height) => grid(width, height, 2),
  fit: (width, height) =>
    whole(width, height, async (photo) => {
      const small = await raw(sharp(photo).resize(width / 30, height / 30).blur(3).linear(0.6));
      return sharp(small.input, { raw: small.raw }).resize(width, height, { kernel: "linear" });
    }),
  phone: async (width, height) => whole(width, height, await gradient(width, height)),
  async text(width, height) {
    const plain = await gradient(width, height);
    return () => each(captions, (_, index) => tuned(plain(), index));
  },
};

async function main() {
  sharp.cache(false);
  const times = {};
  for (const job of jobs) {
    const [mode, ...size] = job.split(":");
    const slideshow = await modes[mode](...size.map(Number));
    await slideshow();
    const start = performance.now();
    const slides = await slideshow();
    times[job] = performance.now() - start;
    const made = await each(slides, (slide) => sharp(slide).metadata());
    assert.deepEqual(made.map(({ width, height }) => [width, height]), captions.map(() => size.map(Number)));
  }
  console.log(JSON.stringify(times));
}

main();
