// The sharp side of benchmarks/render.py: node sharp.cjs FOLDER MODE. Prints the time of one slideshow.
const assert = require("node:assert");
const fs = require("node:fs");
const sharp = require(`${__dirname}/../.peers/node_modules/sharp`);

const [folder, mode] = process.argv.slice(2);
const captions = JSON.parse(fs.readFileSync(`${folder}/captions.json`));
const photos = captions.map((_, index) => fs.readFileSync(`${folder}/${index}.jpg`));
const cover = (photo) => sharp(photo).rotate().resize(1080, 1920);

function overlay(caption, height) {
  const lines = caption.match(/\S.{0,15}(?=\s|$)/g);
  const spans = lines.map((line, row) => `<tspan x="540" y="${height / 2 + (row - 1) * 94}">${line}</tspan>`);
  return Buffer.from(`<svg width="1080" height="${height}"><text font-family="sans-serif" font-weight="bold"
    font-size="78" text-anchor="middle" fill="white" stroke="black" stroke-width="13" paint-order="stroke"
    >${spans.join("")}</text></svg>`);
}

// Tuned: all slides at once, only the text's strip composited, and no second pass over the Huffman tables.
const tuned = (image, index) =>
  image.composite([{ input: overlay(captions[index], 480) }]).jpeg({ quality: 90, optimiseCoding: false }).toBuffer();

async function main() {
  sharp.cache(false);
  const prepared = await Promise.all(photos.map((photo) => cover(photo).jpeg({ quality: 90 }).toBuffer()));
  const slideshow = {
    async plain() {
      const slides = [];
      for (const [index, photo] of photos.entries()) {
        const slide = cover(photo).composite([{ input: overlay(captions[index], 1920) }]);
        slides.push(await slide.jpeg({ quality: 90 }).toBuffer());
      }
      return slides;
    },
    tuned: () => Promise.all(photos.map((photo, index) => tuned(cover(photo), index))),
    prepared: () => Promise.all(prepared.map((photo, index) => tuned(sharp(photo), index))),
  }[mode];
  await slideshow();
  const start = performance.now();
  const slides = await slideshow();
  const ms = performance.now() - start;
  const sizes = await Promise.all(slides.map((slide) => sharp(slide).metadata()));
  assert.deepEqual(sizes.map(({ width, height }) => [width, height]), captions.map(() => [1080, 1920]));
  console.log(JSON.stringify({ ms }));
}

main();
