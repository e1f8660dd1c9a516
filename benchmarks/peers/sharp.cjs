// The sharp side of benchmarks/render.py: node sharp.cjs FOLDER MODE WIDTH HEIGHT. Prints the time of one slideshow.
const assert = require("node:assert");
const fs = require("node:fs");
const sharp = require(`${__dirname}/../.peers/node_modules/sharp`);

const [folder, mode] = process.argv.slice(2);
const [width, height] = process.argv.slice(4).map(Number);
const captions = JSON.parse(fs.readFileSync(`${folder}/captions.json`));
const photos = captions.map((_, index) => fs.readFileSync(`${folder}/${index}.jpg`));
const [columns, rows] = { "1x2": [1, 2], "2x2": [2, 2] }[mode] ?? [1, 1];
const cover = (photo) => sharp(photo).rotate().resize(width / columns, height / rows);

// Without a size, the overlay is no larger than its text.
function overlay(caption, size) {
  const lines = caption.match(/\S.{0,15}(?=\s|$)/g);
  const [across, down] = size ?? [800, lines.length * 94 + 20];
  const top = (down - lines.length * 94) / 2 + 70;
  const spans = lines.map((line, row) => `<tspan x="${across / 2}" y="${top + row * 94}">${line}</tspan>`);
  const svg = `<svg width="${across}" height="${down}"><text font-family="sans-serif" font-weight="bold"
    font-size="78" text-anchor="middle" fill="white" stroke="black" stroke-width="13" paint-order="stroke"
    >${spans.join("")}</text></svg>`;
  return { input: Buffer.from(svg) };
}

// Tuned: all slides at once, only the text's box composited, and no second pass over the Huffman tables.
const tuned = (image, index, under = []) =>
  image.composite([...under, overlay(captions[index])]).jpeg({ quality: 90, optimiseCoding: false }).toBuffer();

async function main() {
  sharp.cache(false);
  // Untimed: each photo is cropped for exactly this slide or cell, and one veil serves all, unmeasured.
  const prepared = await Promise.all(photos.map((photo) => cover(photo).jpeg({ quality: 90 }).toBuffer()));
  const veil = { input: Buffer.alloc(width * height * 4, 60), raw: { width, height, channels: 4 } };
  const cells = (first) => [...prepared, ...prepared].slice(first, first + columns * rows);
  const grid = () => Promise.all(photos.map((_, at) => tuned(sharp(cells(at), { join: { across: columns } }), at)));
  const slideshow = {
    async plain() {
      const slides = [];
      for (const [index, photo] of photos.entries()) {
        const slide = cover(photo).composite([overlay(captions[index], [width, height])]);
        slides.push(await slide.jpeg({ quality: 90 }).toBuffer());
      }
      return slides;
    },
    tuned: () => Promise.all(photos.map((photo, index) => tuned(cover(photo), index))),
    prepared: () => Promise.all(prepared.map((photo, index) => tuned(sharp(photo), index))),
    shaded: () => Promise.all(prepared.map((photo, index) => tuned(sharp(photo), index, [veil]))),
    "1x2": grid,
    "2x2": grid,
  }[mode];
  await slideshow();
  const start = performance.now();
  const slides = await slideshow();
  const ms = performance.now() - start;
  const sizes = await Promise.all(slides.map((slide) => sharp(slide).metadata()));
  assert.deepEqual(sizes.map((size) => [size.width, size.height]), captions.map(() => [width, height]));
  console.log(JSON.stringify({ ms }));
}

main();
