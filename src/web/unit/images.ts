// Only pixels reach the document. An SVG can hold script, which would run if its URL were opened in a tab of its own.
import { readBlob } from '../server/files.js';

const SVG = 'image/svg+xml';
const TYPES = new Map([
  ['png', 'image/png'],
  ['jpg', 'image/jpeg'],
  ['jpeg', 'image/jpeg'],
  ['gif', 'image/gif'],
  ['webp', 'image/webp'],
  ['svg', SVG],
]);
const LONGER_SIDE_PIXELS = 1600;

export function imageTypeOf(name: string): string | undefined {
  return TYPES.get(/\.(\w+)$/.exec(name)?.[1]?.toLowerCase() ?? '');
}

export async function readImage(path: string, type: string, signal: AbortSignal): Promise<Blob> {
  const blob = await readBlob(path, type, signal);
  return type === SVG ? rasterize(blob) : blob;
}

async function rasterize(svg: Blob): Promise<Blob> {
  const image = new Image();
  image.src = URL.createObjectURL(svg);
  await image.decode().finally(() => URL.revokeObjectURL(image.src));
  const scale = LONGER_SIDE_PIXELS / Math.max(image.width, image.height);
  const canvas = new OffscreenCanvas(Math.ceil(image.width * scale), Math.ceil(image.height * scale));
  canvas.getContext('2d')?.drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.convertToBlob({ type: 'image/png' });
}
