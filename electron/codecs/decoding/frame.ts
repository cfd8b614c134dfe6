// The bytes that a registry's serialiser puts before the data: a magic byte, Glue's compression byte, and the schema's id.

import { WeirError } from '../../../shared/model/errors.ts';
import type { FrameSpec, FrameType } from '../../../shared/model/schema.ts';
import { undecodable } from './decoded.ts';

interface FrameLayout {
  name: string;
  magic: number;
  size: number;
}

export const FRAMES: Record<FrameType, FrameLayout> = {
  confluent: { name: 'Confluent', magic: 0, size: 5 },
  apicurio: { name: 'Apicurio', magic: 0, size: 9 },
  glue: { name: 'Glue', magic: 3, size: 18 },
};

const GLUE_PLAIN = 0;
const GLUE_ZLIB = 5;
const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;

/** Why the bytes do not begin with this frame, if they do not. */
export function frameFault(type: FrameType, bytes: Buffer): string | undefined {
  const { magic, size } = FRAMES[type];
  if (bytes.length < size) return `it has ${bytes.length} bytes, and the frame takes ${size}`;
  if (bytes[0] !== magic) return `its first byte is ${bytes[0]}, not ${magic}`;
  const isKnown = type !== 'glue' || bytes[1] === GLUE_PLAIN || bytes[1] === GLUE_ZLIB;
  return isKnown ? undefined : `its compression byte is ${bytes[1]}, not ${GLUE_PLAIN} or ${GLUE_ZLIB}`;
}

export function checkFrame(type: FrameType, bytes: Buffer): void {
  const fault = frameFault(type, bytes);
  if (fault !== undefined) throw undecodable(`data for ${FRAMES[type].name}'s frame`, fault);
}

/** Whether the frame itself says that zlib data follows. */
export function announcesZlib(type: FrameType, bytes: Buffer): boolean {
  return type === 'glue' && bytes[1] === GLUE_ZLIB;
}

export function frameIdOf(type: FrameType, bytes: Buffer): string {
  if (type === 'confluent') return String(bytes.readUInt32BE(1));
  if (type === 'apicurio') return String(bytes.readBigUInt64BE(1));
  return bytes.toString('hex', 2, FRAMES.glue.size).replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

/** The frame that names `id`, without compression. Undefined if no id is given. */
export function frameBytes({ type, id }: FrameSpec): Buffer | undefined {
  if (id === undefined) return undefined;
  const { name, magic, size } = FRAMES[type];
  const largest = 2n ** BigInt(8 * (size - 1) - 1) - 1n;
  if (type === 'glue' ? !UUID.test(id) : !/^\d+$/.test(id) || BigInt(id) > largest) {
    const expected = type === 'glue' ? "the UUID of the schema's version" : `a whole number up to ${largest}`;
    throw new WeirError('INVALID_INPUT', `"${id}" is not a schema id for ${name}'s frame.`, {
      hint: `Give ${expected}.`,
    });
  }
  const digits = type === 'glue' ? id.replaceAll('-', '') : BigInt(id).toString(16);
  return Buffer.concat([Buffer.of(magic), Buffer.from(digits.padStart(2 * (size - 1), '0'), 'hex')]);
}
