import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Resvg } from '@resvg/resvg-js';

export const LINUX_ICON_SIZES = [16, 24, 32, 48, 64, 128, 256, 512];
const ICO_SIZES = [16, 24, 32, 48, 64, 256];
const ICNS_SIZE_BY_TYPE = { ic11: 32, ic12: 64, ic07: 128, ic08: 256, ic13: 256, ic09: 512, ic14: 512, ic10: 1024 };

/** The free space around the tile, in its own 1,024 units. macOS draws icons on a grid with a wider one. */
const MARGIN = 32;
const MAC_MARGIN = 124;

type Draw = (size: number) => Buffer;

function drawer(svg: string, margin: number): Draw {
  const side = 1024 + 2 * margin;
  const framed = svg.replace(/viewBox="[^"]*"/, `viewBox="${-margin} ${-margin} ${side} ${side}"`);
  return (size) =>
    new Resvg(framed, { fitTo: { mode: 'width', value: size }, font: { loadSystemFonts: false } }).render().asPng();
}

function toIco(draw: Draw): Buffer {
  const images = ICO_SIZES.map(draw);
  const directory = Buffer.alloc(6 + 16 * images.length);
  directory.writeUInt16LE(1, 2);
  directory.writeUInt16LE(images.length, 4);
  let offset = directory.length;
  for (const [index, image] of images.entries()) {
    const entry = directory.subarray(6 + 16 * index);
    // Width and height are a byte each, where 0 means 256.
    entry.fill(ICO_SIZES[index]! % 256, 0, 2);
    entry.writeUInt16LE(1, 4);
    entry.writeUInt16LE(32, 6);
    entry.writeUInt32LE(image.length, 8);
    entry.writeUInt32LE(offset, 12);
    offset += image.length;
  }
  return Buffer.concat([directory, ...images]);
}

function icnsChunk(type: string, body: Buffer): Buffer {
  const header = Buffer.alloc(8, type);
  header.writeUInt32BE(header.length + body.length, 4);
  return Buffer.concat([header, body]);
}

function toIcns(draw: Draw): Buffer {
  const chunks = Object.entries(ICNS_SIZE_BY_TYPE).map(([type, size]) => icnsChunk(type, draw(size)));
  return icnsChunk('icns', Buffer.concat(chunks));
}

/** Draws icon.svg as icon.ico, icon.icns and icons/NxN.png, the names that electron-builder looks for. */
export async function writeIcons(folder: string): Promise<void> {
  const svg = await readFile(join(import.meta.dirname, 'icon.svg'), 'utf8');
  const draw = drawer(svg, MARGIN);
  await mkdir(join(folder, 'icons'), { recursive: true });
  for (const size of LINUX_ICON_SIZES) await writeFile(join(folder, 'icons', `${size}x${size}.png`), draw(size));
  await writeFile(join(folder, 'icon.ico'), toIco(draw));
  await writeFile(join(folder, 'icon.icns'), toIcns(drawer(svg, MAC_MARGIN)));
}
